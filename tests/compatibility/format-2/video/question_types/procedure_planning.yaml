description: Which phase of the examination this is, and what it leads to
# The clip shows adjacent events, so the key can be seen. With before_next it ends before the last.
span: pair
# With a small writer, the narrator must mark the second event as a further step.
when:
  words: [next, then, after that, afterwards, before moving on, finally, lastly, to finish]
guidance: The answer is the phase that the clip opens with, then the step that it leads to in the same clip.
example:
  log: |-
    fan through the thyroid, to survey the whole lobe
    ask the patient to swallow, to see the nodule move
  question: Which step comes first in this part of the examination, and which follows?
  answer: Fan through the thyroid, then ask the patient to swallow
  wrong:
    - Rotate onto the thyroid, then place calipers on the lobe
    - Turn on harmonics, then ask the patient to strain
    - Press on the isthmus, then record a spectral trace
# A set takes one of these, and any other question the first. Each must suit any clip of this type.
stems:
  - Which phase of the examination does the clip show, and what does it lead to?
  - How does the examination proceed in this clip?
  - Which of these describes this stage of the procedure?
  - Where in the workflow is the operator, and how does it go on?
# For a set in which an option names only what is looked at, and no action.
open_stems:
  - Which of these best describes this part of the examination?
  - What is this stage of the examination about?
