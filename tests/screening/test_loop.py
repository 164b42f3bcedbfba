import json
import shutil

import numpy as np
import pytest

from sonoforge.schemas.questions import Format
from sonoforge.tasks.llm.gateway import Choice
from sonoforge.tasks.screening import embeddings, judge, vetting
from sonoforge.tasks.screening.loop import screen
from tests.projects import candidate
from tests.scripted_model import HONEST, STEM, Finish, Http, choice, in_turn, pick

ANSWER = "Rotate the probe to get the long axis"


def looped(kit, form=Format.MCQ, **options):
    question = candidate(kit, ANSWER, form, **options)
    screen(kit, [question])
    return question


def outcome(question):
    return question.status, question.verdict.reason, [revision.origin for revision in question.revisions]


def right(call):
    return pick(call, "Rotate")


def wrong(call):
    return choice(next(letter for letter, option in call.options.items() if "Rotate" not in option))


def test_the_answer_stands_in_every_position_once(kit, model):
    question = looped(kit)
    assert outcome(question) == ("kept", None, ["draft", "distractors"])
    assert sorted(right(call)["answer"] for call in model.asked("blind_vote")) == list("ABCD")
    assert question.wording.options[question.wording.answer_index] == ANSWER
    assert all("I rotate" not in str(call.body) for call in model.asked("blind_vote"))


@pytest.mark.parametrize(("hits", "rewrites"), [(2, 0), (3, 1)])
def test_three_right_votes_mean_solvable(kit, model, hits, rewrites):
    model.script["blind_vote"] = in_turn(*[right] * hits, wrong)
    assert outcome(looped(kit)) == ("kept", None, ["draft", "distractors"] + ["rewrite"] * rewrites)


def test_a_solvable_question_gets_three_rewrites_with_the_reasoning(kit, model):
    model.script["blind_vote"] = right
    question = looped(kit)
    assert outcome(question) == ("rejected", "blind_solvable", ["draft", "distractors", *["rewrite"] * 3])
    assert all("Rotate is what people usually do" in call.text for call in model.asked("rewrite_mcq"))
    assert [d.round for d in question.decisions if d.check_name == "blind_vote"] == sorted([0, 1, 2, 3] * 4)
    assert [d.round for d in question.decisions if d.check_name == "answer_supported"] == [1, 2, 3]
    assert {revision.answer for revision in question.revisions} == {ANSWER}
    assert len({revision.revision for revision in question.revisions}) == 5


def test_a_changed_threshold_reuses_the_votes(make_kit, model):
    model.script["blind_vote"] = in_turn(right, right, wrong)
    assert looped(make_kit(screening={"rewrite_rounds": 0})).status == "kept"
    strict = make_kit(screening={"solvable_votes": 2})
    assert (looped(strict).verdict.reason, strict.gateway.new_calls) == ("blind_solvable", 0)


def test_options_only_votes_see_no_stem(make_kit, model):
    model.script["blind_vote"] = lambda call: wrong(call) if STEM in call.text else right(call)
    question = looped(make_kit(screening={"options_only": True, "rewrite_rounds": 0}))
    assert (question.status, question.verdict.check_name) == ("rejected", "options_only")


def test_a_rewrite_that_no_longer_fits_the_answer_is_not_kept(kit, model):
    model.script["blind_vote"] = in_turn(right, right, right, wrong)
    model.script["supported"] = lambda call: choice("no")
    assert outcome(looped(kit))[:2] == ("rejected", "unsupported_answer")


@pytest.mark.parametrize("twin", ["Twist the probe to see it lengthwise", "Get the long axis"])
def test_a_second_true_option_is_rewritten_before_any_vote(kit, model, twin):
    model.script["distractors"] = lambda call: {"wrong": [twin, *HONEST["distractors"](call)["wrong"][1:]]}
    question = looped(kit)
    assert [d.reason for d in question.decisions if d.reason] == ["second_true_option"]
    assert (question.status, twin in question.wording.options) == ("kept", False)
    assert len(model.asked("blind_vote")) == 4


def test_free_response_without_full_marks_is_kept(kit):
    assert outcome(looped(kit, Format.FREE)) == ("kept", None, ["draft"])


def test_solvable_free_response_gets_a_new_stem(kit, model):
    model.script["blind_answer"] = in_turn({"answer": ANSWER}, {"answer": "No idea"})
    question = looped(kit, Format.FREE)
    assert outcome(question) == ("kept", None, ["draft", "rewrite"])
    assert question.wording.stem == "What happens here, and to what end?"


def test_a_rewrite_that_changes_nothing_ends_the_loop(kit, model):
    model.script["rewrite_free"] = lambda call: {"question": "Why rotate the probe?"}
    question = looped(kit, Format.FREE, stem="Why rotate the probe?")
    assert outcome(question) == ("rejected", "answer_in_stem", ["draft"])


@pytest.mark.parametrize(
    ("form", "prompt"),
    [
        ("mcq", "distractors"),
        ("mcq", "also_true"),
        ("mcq", "blind_vote"),
        ("free", "blind_answer"),
        ("free", "grade"),
    ],
)
@pytest.mark.parametrize(
    ("reply", "verdict"),
    [
        (Http(500), ("pending", "model_fault")),
        ("", ("pending", "model_fault")),
        ("Probably the second one.", ("pending", "model_fault")),
        (Finish(None, "content_filter"), ("rejected", "model_refused")),
    ],
)
def test_no_answer_is_never_a_pass(kit, model, form, prompt, reply, verdict):
    model.script[prompt] = lambda call: reply
    assert outcome(looped(kit, Format(form)))[:2] == verdict


def test_votes_before_a_fault_stay_on_record(kit, model):
    model.script["blind_vote"] = lambda call: Http(500) if "Rotate" in call.options["A"] else wrong(call)
    question = looped(kit)
    before = question.wording.answer_index
    assert before > 0
    checks = [decision.check_name for decision in question.decisions]
    assert checks[-before - 2 :] == ["option_false", *["blind_vote"] * before, "blind"]


def test_a_hosted_solver_gets_all_rotations_at_once(kit, model):
    model.script["blind_vote"] = lambda call: Finish(json.dumps(wrong(call)), after_s=1)
    assert (looped(kit).status, model.most_at_once) == ("kept", 4)


def test_a_key_that_the_narration_does_not_support_is_rejected(kit):
    question = candidate(kit, ANSWER, log="I freeze the image.")
    vetting.check_answers(kit, [question])
    assert (question.status, question.verdict.reason) == ("rejected", "unsupported_answer")


@pytest.mark.parametrize(
    ("label", "odds", "is_open"), [("yes", 0.9, True), ("yes", 0.6, False), ("no", 0.9, False)]
)
def test_an_unsure_local_judge_approves_no_key(kit, monkeypatch, label, odds, is_open):
    monkeypatch.setattr(kit.gateway, "choose", lambda *_: Choice(label, "call", odds))
    question = candidate(kit, ANSWER)
    vetting.check_answers(kit, [question])
    assert question.is_open is is_open


def test_a_yes_that_is_too_unsure_says_so(kit, monkeypatch):
    monkeypatch.setattr(kit.gateway, "choose", lambda *_: Choice("yes", "call", 0.59))
    verdict = "no: The judge leans to yes (p=0.59), but that counts only from p=0.75."
    assert str(judge.fits_clip(kit, "I freeze the image.", ANSWER)) == verdict


def test_an_embedding_is_stored_and_does_not_depend_on_other_texts(kit, monkeypatch):
    texts = [ANSWER, "Freeze the image", "Press the probe down to flatten the vein"]
    alone = embeddings.embed(kit, texts[:1])
    shutil.rmtree(kit.project.store.folder / "embeddings")
    among = embeddings.embed(kit, texts)
    np.testing.assert_allclose(among[:1], alone, atol=1e-6)
    monkeypatch.setattr(embeddings, "_computed", None)
    assert (embeddings.embed(kit, texts[::-1]) == among[::-1]).all()


def test_duplicates_are_found_by_meaning_across_splits(kit):
    questions = [
        candidate(kit, "Increase the gain to brighten the image", video="a", split="dev"),
        candidate(kit, "Raise the gain to make the image brighter", video="b"),
        candidate(kit, "Reduce the gain to brighten the image", video="c"),
        candidate(kit, "Increase the gain to brighten the image", Format.FREE, video="b"),
        candidate(kit, "Increase the gain to find a small stone", video="d"),
    ]
    vetting.reject_duplicates(kit, questions, published=())
    assert [question.is_open for question in questions] == [False, True, True, True, True]
    assert questions[1].question_id in questions[0].verdict.detail


def test_of_two_duplicates_the_published_one_stays(kit):
    questions = [candidate(kit, ANSWER, video=video) for video in "ab"]
    vetting.reject_duplicates(kit, questions, published={questions[1].question_id})
    assert [question.is_open for question in questions] == [False, True]
