description: Tendons, muscles, ligaments, joints and nerves
# Terms that speech recognition should expect.
glossary: [probe, gain, anisotropy, heel-toe, fibrillar, enthesis, bursa, effusion, calcaneus, trochanter, suprapatellar]
# Advice for the model that writes this category's questions.
guidance: ""
