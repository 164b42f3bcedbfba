import pytest

from sonoforge import api
from sonoforge.schemas.media import Word
from sonoforge.tasks.video.narration.spoken_names import without_names


def heard(text):
    words = [Word(start_s=at, end_s=at + 1, text=each) for at, each in enumerate(text.split())]
    return " ".join(word.text for word in without_names(words))


@pytest.mark.parametrize(
    ("said", "left"),
    [
        ("This is Mrs. Doe. Now Doe's liver.", "This is Mrs. [name]. Now [name]'s liver."),
        ("Her name is Jane O'Neil, and Jane is 40.", "Her name is [name] [name], and [name] is 40."),
        ("Our patient, Søren, breathes in.", "Our patient, [name], breathes in."),
        ("I ask Mr Smith-Li to turn", "I ask Mr [name] to turn"),
        ("Our patient is Ms Doe today", "Our patient is Ms [name] today"),
        ("so mrs doe breathes in", "so mrs [name] breathes in"),
        ("Mrs McDonald lies down. McDonald's liver.", "Mrs [name] lies down. [name]'s liver."),
        (
            "Mrs Murphy has Murphy's sign. Murphy, sign here.",
            "Mrs [name] has Murphy's sign. [name], sign here.",
        ),
        ("Our patient Jane's cyst is a Baker's cyst.", "Our patient [name]'s cyst is a Baker's cyst."),
        ("Our patient Will will turn.", "Our patient [name] will turn."),
        ("record 4711-0815, at 90 degrees", "record [name], at 90 degrees"),
    ],
)
def test_a_name_is_hidden_wherever_it_is_said(said, left):
    assert heard(said) == left


@pytest.mark.parametrize(
    "said",
    [
        "The MR jet is wide, and the mr signal lasts 80 ms after Morison's pouch.",
        "Turn the patient. Then look for Murphy's sign, or you miss Crohn's disease.",
        "In this patient I use PW, and for that patient Doppler helps.",
        "In this patient, Morison's pouch is clear, and in that patient, B-lines show in M-mode.",
        "For this patient I'll say that the patient is COVID-positive.",
        "The rate is 110-160, the volume 500-1000, at 5000000 hertz.",
        "turn the patient And then fan and rock",
        "The patient's name is on the screen.",
        "THE PATIENT BREATHES IN",
    ],
)
def test_the_words_of_the_trade_stay(said):
    assert heard(said) == said


def test_neither_a_model_nor_an_event_gets_the_name(project, model, tmp_path):
    lesson = tmp_path / "lesson.vtt"
    lesson.write_text(
        "WEBVTT\n\n00:00.000 --> 00:05.000\nI press down on Mrs Quillfeather, to flatten the vessel.\n"
    )
    api.add(project, lesson, category="abdominal")
    api.build(project, until="draft")
    assert "Mrs [name]" in api.sql(project, "SELECT quote FROM events")[0]["quote"]
    assert model.calls
    assert not any("Quillfeather" in call.text for call in model.calls)
