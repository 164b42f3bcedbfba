"""Tells a line that identifies a patient from a scanner's settings, a marker or a date."""

import re

# A shorter patient id could be any setting.
_MIN_ID = 4
# The reader may drop the spaces around a date, so its parts have exact lengths.
_DATE_OR_TIME = re.compile(
    r"(19|20)\d\d[-./]\d\d?[-./]\d\d?|(?<!\d)\d\d?[-./]\d\d?[-./](19|20)?\d\d|\d\d?:\d\d(:\d\d)?"
    r"|(?<!\d)(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d(\d{4}|\d{6})?(?!\d)"
)
_SERIAL_NUMBER = re.compile(r"\b(S/?N|serial)\W*\w+", re.IGNORECASE)
_NUMBER = re.compile(r"(?<![\d.,])\d(?:-?\d){5,}")
# The figures of a ruler may be read as one number.
_RULERS = ["".join(str(step * figure) for figure in range(41)) for step in (1, 2, 5, 10, 50, 100)]
_NAME = re.compile(r"([^\W\d_]{2,})\s*[,^]\s*([^\W\d_]{2,})")
# What a technician may join with a comma, as a name is.
_EXAM_WORDS = re.compile(
    "AP|PA|LAT(ERAL)?|LEFT|RIGHT|[LR]T|CHEST|THORAX|PORT(ABLE)?|MOBILE|BEDSIDE|SUPINE|PRONE|(SEMI)?ERECT|"
    "UPRIGHT|SITTING|DECUB(ITUS)?|(IN|EX)SP(IRATION)?|OB|GYN|ABD(OMEN)?|FETAL|TRANS|SAG|LONG|GAIN|DEPTH|"
    "HOSPITAL|CLINIC|CENT(ER|RE)|RADIOLOGY|IMAGING|INC|LTD|MD",
    re.IGNORECASE,
)


def identifies_patient(line: str, patient_id: str | None) -> bool:
    """Whether it holds the file's own patient id, another such number, or a name as in `DOE, JANE`.

    An anonymiser often replaces the id in the file and leaves the one in the pixels.
    """
    own = _signs(patient_id or "")
    rest = _SERIAL_NUMBER.sub(" ", _DATE_OR_TIME.sub(" ", line))
    return (
        (len(own) >= _MIN_ID and own in (_signs(word) for word in (line, *re.split(r"[\s:]", line))))
        or any(all(number not in ruler for ruler in _RULERS) for number in _NUMBER.findall(rest))
        or any(not any(map(_EXAM_WORDS.fullmatch, words)) for words in _NAME.findall(rest))
    )


def _signs(text: str) -> str:
    return "".join(filter(str.isalnum, text)).casefold()
