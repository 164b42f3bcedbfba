"""Questions that can form sets, and judges that object to them."""

from types import SimpleNamespace

from sonoforge.tasks.screening.sets.proposals import Earlier
from tests.projects import candidate
from tests.scripted_model import choice, is_said, reading

FOUR = (
    "Rotate the probe to get the long axis",
    "Press down to flatten the vessel",
    "Freeze the image to record it",
    "Switch on colour Doppler to confirm flow",
)
SIX = (*FOUR, "Tilt the probe to avoid gas", "Increase the gain to brighten the tissue")


def video(kit, answers=FOUR, name="v1", **options):
    return [
        candidate(kit, answer, at=10 * index, video=name, **options) for index, answer in enumerate(answers)
    ]


def written(kit, answers=FOUR, name="v1", **options):
    """Of one video, and written as one set."""
    questions = video(kit, answers, name, **options)
    for question in questions:
        question.written_set = name
    return questions


def apart(kit, answers=FOUR, **options):
    return [candidate(kit, answer, video=f"v{index}", **options) for index, answer in enumerate(answers)]


def sizes(questions):
    """Of each one's set, or 0."""
    return [len(question.wording.options) if question.set_id else 0 for question in questions]


def objects(model, fits):
    """A judge of either size also finds an option true of a narration where `fits` says so."""

    def is_true(option, narration):
        return is_said(option, narration) or fits(option, narration)

    model.script["read"] = lambda call: reading(call, true=is_true)
    model.script["also_true"] = lambda call: choice(
        "yes" if is_true(call.line("Option"), call.line("Log")) else "no"
    )


def released(questions, pairs):
    """What the next build would learn from a release of these."""
    rows = [SimpleNamespace(question_id=q.question_id, answer=q.answer, status=q.status) for q in questions]
    sets = [
        [q.question_id for q in questions if q.set_id == set_id]
        for set_id in sorted({q.set_id for q in questions if q.set_id})
    ]
    tables = {"pairs": pairs, "candidates": rows}
    return Earlier.of(SimpleNamespace(audit_rows=lambda name, record: tables[name], sets=lambda: sets))
