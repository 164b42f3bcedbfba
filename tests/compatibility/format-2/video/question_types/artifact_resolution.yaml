description: What is done about a fault or a limit of the picture, such as poor contrast, a shadow, gas, a target
  out of reach, or doubt about what a structure is
# Events with one of these manoeuvres (see vocabulary.yaml). A small writer also goes by these words.
when:
  manoeuvres: [gain, depth_gain, depth, zoom_in, zoom_out, focus, frequency, change_probe, processing]
  words: [hide, hidden, obscure, in the way, bowel gas, anisotropy, aliasing, dropout, blurry, poor contact]
guidance: The answer is the remedy and the fault that it removes.
example:
  log: move the focus up, to sharpen the nodule
  question: What is changed to improve the picture, and why?
  answer: Move the focus up to sharpen the nodule
  wrong:
    - Raise the frequency to resolve the nodule's rim
    - Lower the near gain to dim the strap muscles
    - Turn on harmonics to clear the nodule of haze
# A set takes one of these, and any other question the first. Each must suit any clip of this type.
stems:
  - What is done to get a better or surer picture, and why?
  - Which adjustment does the clip show, and what does it achieve?
  - How does the operator improve the image in this clip?
  - Which correction is made here, and for what reason?
  - Which problem is dealt with in this clip, and how?
# For a set in which an option names only what is looked at, and no action.
open_stems:
  - What is the operator working on in this clip?
  - Which of these best describes what is checked or corrected here?
  - What is the main concern in this clip?
