"""From a transcript to events: mishearings are mended, and then a model logs what is done."""
