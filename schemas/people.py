"""People are known by the name that they type. There are no accounts."""

import unicodedata


def name_key(name: str) -> str:
    """Equal for names that differ only in capitals, spacing or the way a keyboard encodes their letters."""
    letters = unicodedata.normalize("NFKC", name).casefold()
    return "".join(each for each in letters if not each.isspace() and unicodedata.category(each) != "Cf")
