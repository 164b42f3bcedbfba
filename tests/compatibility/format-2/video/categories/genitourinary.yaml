description: Kidneys, ureters, bladder, prostate and scrotum
# Terms that speech recognition should expect.
glossary: [probe, gain, renal cortex, hilum, calyces, hydronephrosis, ureteric jet, suprapubic, post-void, coronal, anechoic]
# Advice for the model that writes this category's questions.
guidance: ""
