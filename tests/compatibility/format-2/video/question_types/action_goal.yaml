description: Which manoeuvre is performed, and for what view
# With a small writer, it takes every event that no other one-event type takes.
when: otherwise
guidance: The answer is the action and its aim.
example:
  log: fan through the thyroid, to survey the whole lobe
  question: What does the operator do in this clip, and with what aim?
  answer: Fan through the thyroid to survey the whole lobe
  wrong:
    - Rotate onto the thyroid to see the lobe lengthwise
    - Place calipers on the thyroid to record its width
    - Have the patient swallow to see the lobe move
# A set takes one of these, and any other question the first. Each must suit any clip of this type.
stems:
  - What does the operator do in this clip, and with what aim?
  - Which manoeuvre does the clip show, and what is it for?
  - Which of these describes the action in the clip and its goal?
  - What is being done here, and why?
  - Going by how the image behaves, what is the operator doing?
  - Which action and purpose fit this clip?
# For a set in which an option names only what is looked at, and no action.
open_stems:
  - What is the operator after in this clip?
  - Which of these best describes what this clip is about?
  - Which action or target fits this clip best?
