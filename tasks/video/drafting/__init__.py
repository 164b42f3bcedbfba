"""From events to drafts: which clips are asked about, their answers, and the sets that they form."""
