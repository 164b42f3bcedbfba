import numpy as np
import pytest

from sonoforge.tasks.video.speech.decoding import hear_passage, hear_passages
from sonoforge.tasks.video.speech.engine import HeardWord, Hearing
from sonoforge.tasks.video.speech.hallucinations import without_inventions
from sonoforge.tasks.video.speech.voice_activity import Passage, Utterance
from tests.speech.recordings import RATE


def words(text, start_s=0.4, step_s=0.3, probability=0.9):
    return tuple(
        HeardWord(f" {word}", start_s + at * step_s, start_s + (at + 1) * step_s, probability)
        for at, word in enumerate(text.split())
    )


def passage(*voices):
    return Passage([Utterance(np.zeros(round((b - a + 0.8) * RATE)), a - 0.4, a, b) for a, b in voices])


def text(found):
    return " ".join(word.text.strip() for word in found)


class Scripted:
    def __init__(self, *answers):
        self.answers, self.prompts = list(answers), []

    def hear(self, windows, language, prompt, beams):
        self.prompts.append(prompt)
        return [Hearing(self.answers.pop(0))]


@pytest.mark.parametrize(
    ("heard", "kept"),
    [
        (words("I tilt " + "the probe and " * 7 + "the probe stop."), "I tilt the probe and stop."),
        (words("This is the left lobe here. " * 3), "This is the left lobe here."),
        (words("Now I fan up.") + words("Now I fan up.", 1.6, 0), "Now I fan up."),
        (words("Hold it. Subtitles by the Amara.org community"), "Hold it."),
        (words("[MUSIC PLAYING] Hold it. ♪"), "Hold it."),
        (words("Hold it.") + words("Thanks for watching!", 1, 0.01), "Hold it."),
    ],
)
def test_inventions_are_dropped(heard, kept):
    assert text(without_inventions(Hearing(heard))) == kept


@pytest.mark.parametrize(
    "said",
    [
        "Down, down, down, down, there.",
        "Breathe in, breathe out. " * 3,
        "Thanks for watching!",
        "It is translated by hand.",
    ],
)
def test_what_people_do_say_is_kept(said):
    assert text(without_inventions(Hearing(words(said)))) == said.strip()


def test_unsure_words_are_dropped_only_where_whisper_also_doubts_that_there_is_speech():
    unsure = words("Thank you.", probability=0.2)
    assert without_inventions(Hearing(unsure, no_speech_probability=0.9)) == []
    assert without_inventions(Hearing(unsure, no_speech_probability=0.1)) == list(unsure)


def test_a_word_that_is_timed_into_the_pause_before_it_is_moved_to_the_voice():
    engine = Scripted((*words("Look."), HeardWord(" B", 0.9, 2.2, 0.9), HeardWord("-lines.", 2.2, 9, 0.9)))
    first, second = hear_passage(engine, passage((5, 5.5), (20, 21)), "en", [])
    assert (first.start_s, first.end_s) == (5, 5.3)
    assert (second.text, second.start_s, second.end_s) == ("B-lines.", 19.9, 21.1)


def test_an_echo_of_the_glossary_is_heard_again_without_it():
    engine = Scripted(words("Pleura, rib, gain, depth."), words("I slide down now."))
    found = hear_passage(engine, passage((1, 2.2)), "en", ["pleura", "rib", "gain", "depth", "probe"])
    assert text(found) == "I slide down now."
    assert engine.prompts == ["Pleura, rib, gain, depth, probe.", None]


def test_speech_after_an_early_stop_is_heard():
    found = hear_passage(
        Scripted(words("I slide"), words("down to the rib.", 0)), passage((1, 2.8)), "en", []
    )
    assert text(found) == "I slide down to the rib."
    assert found[2].start_s == pytest.approx(1.6)


def test_a_sentence_that_was_left_out_is_heard():
    engine = Scripted(words("Then I stop here.", 2.4), words("First I slide down."))
    found = hear_passage(engine, passage((1, 2.2), (8, 9.2)), "en", [])
    assert text(found) == "First I slide down. Then I stop here."


def test_passages_heard_side_by_side_come_in_order_and_are_not_all_held():
    class Counting:
        workers = 2

        def hear(self, windows, language, prompt, beams):
            return [Hearing(words(f"Lasts {len(each) / RATE:.1f}", step_s=1)) for each in windows]

    waiting = iter([passage((10 * n, 10 * n + 2 + n / 10)) for n in range(1, 9)] * 3)
    heard = hear_passages(Counting(), waiting, "en", [])
    assert [text(next(heard)[1]) for _ in range(8)] == [f"Lasts {2.8 + n / 10:.1f}" for n in range(1, 9)]
    assert len(list(waiting)) == 9
