description: "The collection phantom"
# Terms that speech recognition should expect, as in [pleura, A-lines].
glossary: []
# Advice for the model that writes this category's questions.
guidance: ""
