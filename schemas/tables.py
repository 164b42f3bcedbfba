"""The rows of the Parquet files and the warehouse. Their columns derive from these records."""

from collections.abc import Sequence
from datetime import date, datetime

from pydantic import Field

from sonoforge.schemas.catalog import Seen
from sonoforge.schemas.events import Correction, EventKind
from sonoforge.schemas.media import Rect, Span
from sonoforge.schemas.observations import ScanChange
from sonoforge.schemas.questions import Format, Reason, SetScope, Status, Verified
from sonoforge.schemas.record import Record, TableRow
from sonoforge.schemas.sources import SourceReason
from sonoforge.schemas.turns import Turn
from sonoforge.schemas.twins import TWINS
from sonoforge.schemas.work import SourceStatus


class SourceEntry(TableRow):
    source_id: str
    """One line of sources.csv, or one image. The same as `video_id` for a line that names a whole video."""
    video_id: str
    """The published name of `group_id`."""
    uri: str
    category: str
    status: SourceStatus
    reason: SourceReason | None = None
    detail: str | None = None
    split: str | None = None
    title: str | None = None
    uploader: str | None = None
    upload_date: date | None = None
    licence: str | None = None
    language: str | None = None
    checksum: str | None = None
    start_s: float | None = None
    end_s: float | None = None
    phantom: bool | None = None
    """Of an image whose collection says."""
    duplicate_of: str | None = None
    """Of an image that is a copy of another."""

    @property
    def group_id(self) -> str:
        """What stays in one split: a video, or an image's patient or else its recording."""
        return self.video_id


class SceneEntry(TableRow):
    source_id: str
    start_s: float
    end_s: float
    is_scan: bool
    roi: Rect | None


class ObservationEntry(TableRow):
    source_id: str
    start_s: float
    end_s: float
    change: ScanChange
    strength: float


class WordEntry(TableRow):
    source_id: str
    start_s: float
    end_s: float
    text: str
    heard: str | None = None


class EventEntry(TableRow):
    event_id: str
    source_id: str
    start_s: float
    end_s: float
    action: str
    interpretation: str
    quote: str
    manoeuvre: str | None
    direction: str | None
    organ: str | None
    seen: Seen
    call_id: str | None
    kind: EventKind | None = None
    target: str | None = None
    question_type: str | None = None
    episode: int | None = None
    corrections: tuple[Correction, ...] = ()


class MeasurementEntry(TableRow):
    """One task on one radiograph."""

    source_id: str
    image_id: str
    task: str
    value: float | None
    label: str | None
    qc_reason: str | None
    """Why there is no label."""
    view: str | None
    finding: str | None
    """What a single number cannot say: both sides of a projection, or the parts that are cut off."""
    not_run: tuple[str, ...]
    """The checks that its masks do not allow."""
    question_id: str
    """Of its case, whose history has each step."""


class QuestionEntry(TableRow):
    """A published question."""

    question_id: str
    revision: str
    split: str
    format: Format
    question_type: str
    category: str
    question: str
    options: tuple[str, ...]
    answer_index: int | None
    answer: str
    evidence: str
    set_id: str | None
    set_scope: SetScope | None
    verified: Verified
    source_id: str
    source_uri: str
    start_s: float
    end_s: float
    roi: Rect
    masks: tuple[Rect, ...]
    file_name: str | None
    """Relative to the release. None in a release that was imported without its videos."""
    video_id: str
    siblings: tuple[str, ...]
    """The questions whose clips overlap this one's, or that show the same image."""
    headline: bool
    """False if the question's group did not pass the gate, which leaves it out of headline scores."""
    box: Rect | None = None
    """What the red box of a grounding question encloses."""
    phantom: bool | None = None
    turn: Turn | None = None
    reversed: bool = False
    """Whether its clip runs backwards, as that of one twin does."""

    @property
    def is_twin(self) -> bool:
        return self.question_type == TWINS

    @property
    def is_image(self) -> bool:
        """The columns for times are shared with clips, and an image has 0 in them."""
        return self.end_s == 0

    @property
    def files(self) -> tuple[str, ...]:
        """Its clip or image, and the pictures of its turn. The paths are relative to the release."""
        return tuple(filter(None, (self.file_name, *(self.turn.pictures if self.turn else ()))))


class CandidateEntry(TableRow):
    """A question that was considered, and its verdict."""

    question_id: str
    status: Status
    reason: Reason | None
    check_name: str
    """The check that decided."""
    detail: str
    revision: str | None
    format: Format
    question_type: str
    category: str
    source_id: str
    start_s: float
    end_s: float
    roi: Rect
    masks: tuple[Rect, ...]
    set_id: str | None
    question: str | None
    answer: str | None
    event_ids: tuple[str, ...]
    file_name: str | None
    """The clip or image of a kept question."""
    box: Rect | None = None
    turn: Turn | None = None
    reversed: bool = False
    """Whether its clip runs backwards, as that of one twin does."""
    drafted_times: Span | None = Field(default=None, exclude_if=lambda times: times is None)
    """Where its clip was before anything moved it. Decisions find the question by these."""
    given_times: Span | None = Field(default=None, exclude_if=lambda times: times is None)
    """The start and end that a reviewer gave its clip."""

    @property
    def is_twin(self) -> bool:
        return self.question_type == TWINS

    @property
    def is_image(self) -> bool:
        """The columns for times are shared with clips, and an image has 0 in them."""
        return self.end_s == 0

    def actions(self, events: Sequence[EventEntry]) -> str:
        """What it is about, by those of `events` that are its own."""
        return "; ".join(event.action for event in events if event.event_id in self.event_ids)


class RevisionEntry(TableRow):
    question_id: str
    revision: str
    number: int
    """Counts a question's revisions from 0."""
    round: int
    """How many rewrites came before."""
    origin: str
    """`draft`, `import`, `set`, `distractors`, `rewrite`, `edit`, or the release that it was taken from."""
    question: str
    options: tuple[str, ...]
    answer_index: int | None
    answer: str
    call_id: str | None


class DecisionEntry(TableRow):
    question_id: str
    revision: str | None
    number: int
    """Counts a question's decisions from 0."""
    round: int
    check_name: str
    passed: bool | None
    reason: Reason | None
    detail: str
    call_id: str | None


class PairEntry(TableRow):
    """Whether one question's answer is false of another's clip, as sets require."""

    question_id: str
    """The question whose clip is judged."""
    option_of: str
    """The question whose answer is the option."""
    exclusive: bool
    by_tags: bool
    """Manoeuvre, direction or structure rule the option out. Otherwise only its target and the judge do."""
    probability: float | None
    call_id: str
    proposal: str | None = None
    """Shared by the verdicts on one proposed set."""
    attempt: int | None = None
    """The pass of the match stage in which that set was proposed, from 1."""


class ReleaseEntry(TableRow):
    release: str
    created_at: datetime
    gate: str
    questions: int
    origin: str


class Log(Record):
    """What is known of the sources."""

    sources: tuple[SourceEntry, ...] = ()
    scenes: tuple[SceneEntry, ...] = ()
    observations: tuple[ObservationEntry, ...] = ()
    events: tuple[EventEntry, ...] = ()
    chest_measurements: tuple[MeasurementEntry, ...] = ()


class Trail(Record):
    """How each question came to its verdict."""

    candidates: tuple[CandidateEntry, ...] = ()
    revisions: tuple[RevisionEntry, ...] = ()
    decisions: tuple[DecisionEntry, ...] = ()
    pairs: tuple[PairEntry, ...] = ()
