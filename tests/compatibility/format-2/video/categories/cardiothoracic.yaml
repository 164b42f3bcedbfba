description: Heart, lungs and pleura
# Terms that speech recognition should expect.
glossary: [probe, gain, pleura, pleural line, rib shadow, A-lines, B-lines, lung sliding, consolidation, parasternal, apical, subxiphoid, mitral valve]
# Advice for the model that writes this category's questions.
guidance: ""
