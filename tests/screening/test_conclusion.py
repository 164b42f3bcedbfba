import shutil

import pytest

from sonoforge.schemas.questions import Finding, Format, Reason, Wording
from sonoforge.tasks.screening.checkers import check_checkers
from sonoforge.tasks.screening.conclusion import conclude
from sonoforge.tasks.screening.sets.matching import match
from tests.projects import candidate
from tests.screening.questions import FOUR, objects, video
from tests.scripted_model import Finish, Http, choice, pick, reading

KEPT = Finding(check_name="blind", passed=True)


def two_sets(kit):
    questions = video(kit, name="a") + video(kit, [f"{answer} again" for answer in FOUR], name="b")
    match(kit, questions)
    return questions


def understands_other_words(kit, model):
    objects(model, lambda option, clip: kit.tagger.actions(option) == kit.tagger.actions(clip))


def misses_the_give_away(call):
    ending = call.text.split('"')[1]
    return choice(next(letter for letter, option in call.options.items() if not option.endswith(ending)))


def leaky_singles(kit):
    questions = [candidate(kit, "Tilt", video=f"leaky{number}") for number in range(30)]
    for number, question in enumerate(questions):
        options = ["Rotate it well", "Press on it", "Freeze the image"]
        options.insert(number % 4, "Tilt")
        question.revise(Wording(stem="What?", answer="Tilt", options=tuple(options)), "distractors")
        question.close(KEPT)
    return questions


@pytest.mark.parametrize("override", [False, True])
def test_a_failing_group_is_withheld_whole_and_the_other_stays(make_kit, override):
    kit = make_kit(gate={"publish_failed": override})
    sets, singles = two_sets(kit), leaky_singles(kit)
    screening = conclude(kit, sets + singles)
    assert {q.status for q in sets} == {"kept"}
    assert {q.verdict.reason for q in singles} == {None if override else "gate_failed"}
    assert (screening.overridden if override else screening.withheld, screening.gate.verdict) == (
        ("singles",),
        "fail",
    )


@pytest.mark.slow
@pytest.mark.parametrize("judge", ["scripted", "scripted-3b"])
@pytest.mark.parametrize(("approves", "caught"), [(True, [0, 6]), (False, [6, 0])])
def test_a_judge_that_always_says_the_same_verifies_nothing(make_kit, model, judge, approves, caught):
    kit = make_kit(models={"judge": model.settings(judge)}, screening={"planted_faults": 6})
    questions = two_sets(kit)
    # Its replies about the sets are stored, and must not be taken for those about the planted faults.
    shutil.rmtree(kit.project.store.folder / "calls")
    model.script["read"] = lambda call: reading(call, true=lambda option, clip: approves)
    model.script["also_true"] = lambda call: choice("yes" if approves else "no")
    checkers = conclude(kit, questions).checkers
    assert [(each.fault, each.caught, each.planted, each.trusted) for each in checkers] == [
        ("wrong key", caught[0], 6, not approves),
        ("second true option", caught[1], 6, approves),
    ]
    assert {q.verified for q in questions} == {"none"}


@pytest.mark.slow
def test_only_questions_that_rest_on_a_weak_blind_solver_stay_unverified(make_kit, model):
    kit = make_kit(screening={"planted_faults": 6})
    questions, free = two_sets(kit), candidate(kit, FOUR[0], Format.FREE, video="c")
    free.key_checked = True
    free.close(KEPT)
    model.script["blind_vote"] = misses_the_give_away
    understands_other_words(kit, model)
    checkers = conclude(kit, [*questions, free]).checkers
    assert [(each.fault, each.caught) for each in checkers] == [
        ("wrong key", 6),
        ("second true option", 6),
        ("give-away", 0),
    ]
    assert ({q.verified for q in questions}, free.verified) == ({"text"}, "none")


def test_planted_faults_leave_no_trace_and_are_the_same_whatever_the_verdicts(make_kit, model):
    kit = make_kit(screening={"planted_faults": 6})
    questions = two_sets(kit)
    trails = [(list(q.revisions), list(q.decisions)) for q in questions]
    results, calls = check_checkers(kit, questions), len(model.calls)
    assert [(q.revisions, q.decisions) for q in questions] == trails
    questions[0].close(Finding.of("blind", Reason.BLIND_SOLVABLE, "It was solved."))
    assert (check_checkers(kit, questions[::-1]), len(model.calls)) == (results, calls)


def test_a_planted_fault_that_gets_no_answer_is_not_caught(make_kit, model):
    kit = make_kit(screening={"planted_faults": 6})
    questions = two_sets(kit)
    model.script["read"] = lambda call: Finish(None, "content_filter")
    assert [(each.caught, each.planted) for each in check_checkers(kit, questions)] == [(0, 6)] * 2
    assert {q.verified for q in questions} == {"none"}


@pytest.mark.slow
@pytest.mark.parametrize(("sees_anything", "level"), [(False, "vision"), (True, "text")])
def test_a_vision_model_that_sees_anything_adds_nothing(make_kit, model, lessons, sees_anything, level):
    kit = make_kit(models={"vision": model.settings("gpt-4o")}, screening={"planted_faults": 6})
    questions = two_sets(kit)
    for question in questions:
        question.clip.path, question.clip_checked = str(lessons[1]), True
    model.prompt_tokens = 5000
    understands_other_words(kit, model)
    model.script["shown"] = lambda call: choice("yes" if sees_anything else "no")
    conclude(kit, questions)
    assert {q.verified for q in questions} == {level}


def test_the_second_solver_is_scored_in_both_formats_and_changes_nothing(make_kit, model):
    kit = make_kit(models={"second_blind": model.settings("second")})
    questions, free = two_sets(kit), candidate(kit, FOUR[0], Format.FREE, video="c")
    free.close(KEPT)
    model.script["blind_vote"] = lambda call: pick(call, "Rotate")
    model.script["blind_answer"] = lambda call: Http(500)
    scores = conclude(kit, [*questions, free]).second_solver
    assert [(each.format, each.mode, each.score, each.unanswered) for each in scores] == [
        ("mcq", "blind", 0.25, 0),
        ("mcq", "options_only", 0.25, 0),
        ("free", "blind", None, 1),
    ]
    assert {call.body["model"] for call in model.asked("blind_vote")} == {"second"}
    assert free.status == "kept"
