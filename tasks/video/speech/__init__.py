"""The transcribe stage: the words of a source, with their times."""
