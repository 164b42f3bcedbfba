"""What `diff`, `verify` and `gc` return."""

from enum import StrEnum
from typing import Literal

from pydantic import JsonValue

from sonoforge.schemas.questions import Format
from sonoforge.schemas.record import Record


class CauseKind(StrEnum):
    SOURCE_ADDED = "source_added"
    SOURCE_WITHDRAWN = "source_withdrawn"
    SOURCE_FAILED = "source_failed"
    SOURCE_RECOVERED = "source_recovered"
    SOURCE_EDITED = "source_edited"
    SOURCE_RELISTED = "source_relisted"
    PROMPT_CHANGED = "prompt_changed"
    MODEL_CHANGED = "model_changed"
    SETTING_CHANGED = "setting_changed"
    EVENTS_CHANGED = "events_changed"
    PICTURE_CHANGED = "picture_changed"
    LABEL_CHANGED = "label_changed"
    TIMES_CHANGED = "times_changed"
    CROP_CHANGED = "crop_changed"
    MASKS_CHANGED = "masks_changed"
    CLIP_CHANGED = "clip_changed"
    SET_CHANGED = "set_changed"
    EDITED = "edited"
    REJECTED = "rejected"
    PENDING = "pending"
    WAS_REJECTED = "was_rejected"
    WAS_PENDING = "was_pending"
    CHECK_CHANGED = "check_changed"
    GATE_CHANGED = "gate_changed"
    REPAIRED = "repaired"
    UNRECORDED = "unrecorded"
    """The releases show that a step went otherwise, but not why."""


class Cause(Record):
    kind: CauseKind
    detail: str


class Difference(Record):
    name: str
    before: JsonValue
    after: JsonValue


class Change(Record):
    """One question that was added, removed or changed. Its words are from the later release that has it."""

    question_id: str
    format: Format
    source_uri: str
    question: str
    answer: str
    columns: tuple[Difference, ...]
    """Empty unless both releases have it."""
    causes: tuple[Cause, ...]
    """Never empty. The earliest in the build comes first."""


class Diff(Record):
    before: str
    after: str
    inputs: tuple[Difference, ...]
    """All that differs in settings, prompts and program, whether or not it changed a question."""
    added: tuple[Change, ...]
    removed: tuple[Change, ...]
    changed: tuple[Change, ...]
    unchanged: int


class Fault(Record):
    kind: Literal["missing", "extra", "altered", "unreadable", "question", "set", "split", "clip", "count"]
    where: str
    """A file of the release, or the id of a question, set or video."""
    detail: str


class Exposure(Record):
    """Something in a release that would stay in the project today. It is no damage."""

    kind: str
    """`names`, `reviews`, `messages`, `ids`, `pictures` or `settings`."""
    where: str
    count: int
    detail: str


class ReleaseCheck(Record):
    release: str
    path: str
    manifest_sha256: str | None
    """The manifest vouches for the other files, and only this can vouch for the manifest."""
    files: int
    questions: int
    faults: tuple[Fault, ...]
    exposes: tuple[Exposure, ...] = ()
    """Only a release of the first format does. It is not looked for in a damaged one."""


class Verification(Record):
    ok: bool
    releases: tuple[ReleaseCheck, ...]


class Garbage(Record):
    kind: Literal["clip", "download", "leftover"]
    path: str
    """Relative to the project folder."""
    bytes: int
    """What deleting it gives back: nothing for a file that has another hard link."""


class GcResult(Record):
    dry_run: bool
    freed_bytes: int
    freed: tuple[Garbage, ...]
    notes: tuple[str, ...]
