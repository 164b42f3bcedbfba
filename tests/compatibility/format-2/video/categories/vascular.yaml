description: Aorta, carotid and peripheral arteries, and veins
# Terms that speech recognition should expect.
glossary: [probe, gain, Doppler, carotid, jugular, bifurcation, intima, femoral, popliteal, saphenous, aliasing, lumen]
# Advice for the model that writes this category's questions.
guidance: ""
