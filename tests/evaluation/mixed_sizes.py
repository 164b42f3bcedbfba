"""A release of two pairs, a set of three, a set of four and three singles, judged by the real gate."""

from sonoforge.schemas.gate import GateItem, GateSettings
from sonoforge.schemas.release import Funnel, Screening
from sonoforge.schemas.settings import Settings
from sonoforge.schemas.tables import CandidateEntry, RevisionEntry, Trail
from sonoforge.tasks.screening.gate.verdict import run_gate
from sonoforge.warehouse import database
from sonoforge.warehouse.project import Project
from tests.evaluation.releases import OPTIONS, publish, question
from tests.video import makers


def set_of(size, number, **fields):
    shared = {"question": f"What is done in set {number}?", "options": OPTIONS[:size], "set_scope": "video"}
    return [
        question(
            10 * number + key,
            key,
            video=f"v{number}",
            set_id=f"s{number}",
            start_s=10 * key,
            end_s=10 * key + 6,
            **shared | fields,
        )
        for key in range(size)
    ]


PAIR, OTHER_PAIR = set_of(2, 1), set_of(2, 2, set_scope="organ")
THREE, FOUR = (
    set_of(3, 3, question_type="artifact_resolution"),
    set_of(4, 4, question_type="artifact_resolution"),
)
SETS = [*PAIR, *OTHER_PAIR, *THREE, *FOUR]
"""Their chance is 4/11."""
SINGLES = [question(n, n % 4, video=f"v{n}", headline=False) for n in range(5, 8)]
MIXED = [*SETS, *SINGLES]


def publish_mixed(root, questions=MIXED, with_clips=False, second_solver=()):
    clips = {}
    if with_clips:
        clip = makers.write_video(root / "clip.mp4", makers.scan(0, 10))
        questions = [
            each.model_copy(update={"file_name": f"clips/{each.question_id}.mp4"}) for each in questions
        ]
        clips = {each.file_name: clip for each in questions}
    items = [_like(GateItem, each, group=each.video_id, duration_s=6) for each in questions]
    kept = {"status": "kept", "reason": None, "check_name": "gate", "detail": "", "event_ids": ()}
    trail = Trail(
        candidates=[_like(CandidateEntry, each, **kept) for each in questions],
        revisions=[
            _like(RevisionEntry, each, number=0, round=0, origin="set", call_id=None) for each in questions
        ],
    )
    count, in_sets = len(questions), sum(bool(each.set_id) for each in questions)
    release = publish(
        root,
        questions,
        clips,
        trail=trail,
        settings=Settings(name="project").model_dump(mode="json"),
        funnel=Funnel(drafted=count, kept=count, kept_in_sets=in_sets),
        screening=Screening(gate=run_gate(items, GateSettings()), second_solver=second_solver),
    )
    database.rebuild(Project.open(root))
    return release


def _like(record, question, **fields):
    return record(**{name: value for name, value in question if name in record.model_fields} | fields)
