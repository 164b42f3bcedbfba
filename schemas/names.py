"""Names as people type them in tables and give them to folders: of anything, of splits, and of patients."""

import re
import unicodedata
from decimal import Decimal
from functools import lru_cache

TRAIN, VALIDATION, TEST = "train", "validation", "test"
_SPELLINGS = {
    TRAIN: "train training entrenamiento entrainement apprentissage treino treinamento addestramento "
    "trening egitim обучение обучающая 训练 训练集 訓練 学習 훈련 학습",
    VALIDATION: "val valid validation dev validierung validacion validacao validazione validatie walidacja "
    "dogrulama валидация валидационная 验证 验证集 検証 검증",
    TEST: "test testing teste prueba pruebas тест тестовая 测试 测试集 測試 テスト 테스트",
}
# These keep their own names, since a collection may have several of them beside its test split.
_HELD_OUT = ("holdout", "heldout", "unseen", "external", "ext")
_OTHER_SPLITS = "validate eval evaluation internal development derivation tune tuning calibration trainval"
_FILLERS = ("set", "split", "data", "dataset", "list", "cohort", "and", "public", "private")
_SPLIT_NAME = re.compile(r"[a-z][a-z0-9_-]{0,39}")
_NO_VALUE = {"na", "nan", "none", "null", "unk", "unknown", "missing", "unassigned", "tbd"}
_SHEET_ERROR = re.compile(r"#[A-Z/0]+[!?]")
_SCIENTIFIC = re.compile(r"\d[.,]?(\d*)[eE]\+(\d\d?)")
_NOBODY = re.compile(r"(anon|anonymous|anonymi[sz]ed|removed|redacted|noid|id|patient|patientid|x+)?0*")


def fold(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold()


def plain(name: str) -> str:
    """Without its case, spaces and punctuation, unless it has nothing else."""
    return "".join(filter(str.isalnum, fold(name))) or name


def name_key(name: str) -> str:
    """Equal for people's names that differ only in capitals, spacing or the way their letters are encoded."""
    return "".join(each for each in fold(name) if not each.isspace() and unicodedata.category(each) != "Cf")


def words(name: str) -> list[str]:
    """Its words and numbers, without case or accents. "PatientID2" has three."""
    parted = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    letters = (each for each in unicodedata.normalize("NFKD", parted) if not unicodedata.combining(each))
    return re.findall(r"\d+|[^\W\d_]+", fold("".join(letters)))


def is_blank(cell: str) -> bool:
    return plain(cell) in _NO_VALUE or not any(map(str.isalnum, cell)) or bool(_SHEET_ERROR.fullmatch(cell))


_USUAL = {word: split for split, spellings in _SPELLINGS.items() for word in words(spellings)}
_SPLIT_WORD = "|".join(sorted((*_USUAL, *_HELD_OUT, *_OTHER_SPLITS.split()), key=len, reverse=True))
_SPLIT_WORDS = re.compile(rf"(?:{_SPLIT_WORD}|{'|'.join(_FILLERS)}|\d)+")


def usual_split(text: str) -> str | None:
    """`train`, `validation` or `test`, if the text is one of their spellings."""
    return _USUAL.get("".join(words(text)).removesuffix("set"))


@lru_cache(maxsize=1000)
def split_named(text: str) -> str | None:
    """The split's name in a release, where it names a file. None for a flag, a number or a path."""
    name = usual_split(text) or "_".join(text.lower().split())
    return name if _SPLIT_NAME.fullmatch(name) and name not in ("true", "false", "yes", "no") else None


def split_words(text: str) -> list[str]:
    """The words for splits in a text such as "External test set 2". Empty if it also holds other words."""
    joined = "".join(words(text))
    found = re.findall(_SPLIT_WORD, joined) if len(joined) < 40 and _SPLIT_WORDS.fullmatch(joined) else []
    return [_USUAL.get(word, word) for word in found]


def is_surely_split(text: str) -> bool:
    """A scan may be "valid" and a probe "external", but hardly anything else is "train" or "held out"."""
    return not {TRAIN, TEST, "trainval", "holdout", "heldout"}.isdisjoint(split_words(text))


@lru_cache(maxsize=1000)
def held_out_rank(split: str) -> tuple[int, str]:
    """Sorts the split that models are most likely trained on first, and the most held-out one last."""
    found = set(split_words(split))
    return 0 if found & {TRAIN, "trainval"} else 2 if found & {TEST, *_HELD_OUT} else 1, split


@lru_cache(maxsize=2**17)
def patient_key(name: str) -> str:
    """Equal for "P-007" and "p7", and for what a spreadsheet makes of a number: 1234, 1234.0 and 1,234."""
    name = re.sub(r"^(\d+)[.,]0{1,2}$", r"\1", name.strip())
    if _SCIENTIFIC.fullmatch(name):
        name = str(int(Decimal(name.replace(",", "."))))
    if re.fullmatch(r"\d{1,3}([., '\u2019\xa0]\d{3})+", name):
        name = re.sub(r"\D", "", name)
    return "-".join(word.lstrip("0") or "0" for word in words(name.lower())) or name


def has_lost_digits(name: str) -> bool:
    """A spreadsheet saves 123456789012 as 1.23457E+11."""
    found = _SCIENTIFIC.fullmatch(name)
    return bool(found and len(found[1]) < int(found[2]) > 9)


def is_patient(name: str) -> bool:
    """False for what an anonymiser writes in everybody's place."""
    return not (is_blank(name) or _NOBODY.fullmatch(plain(name)))
