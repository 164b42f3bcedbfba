description: Pregnancy in every trimester, uterus and ovaries
# Terms that speech recognition should expect.
glossary: [probe, gain, gestational sac, yolk sac, fetal pole, crown-rump length, biparietal diameter, adnexa, endometrium, M-mode, sagittal]
# Advice for the model that writes this category's questions.
guidance: ""
