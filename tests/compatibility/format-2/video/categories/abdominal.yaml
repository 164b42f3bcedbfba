description: Liver, gallbladder and bile ducts, pancreas, spleen, bowel and appendix
# Terms that speech recognition should expect.
glossary: [probe, gain, rib shadow, subcostal, intercostal, porta hepatis, common bile duct, hepatic vein, Morison's pouch, decubitus, hypoechoic, anechoic]
# Advice for the model that writes this category's questions.
guidance: ""
