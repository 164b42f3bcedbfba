import json

import pytest

from sonoforge.schemas.sources import SourceError
from sonoforge.tasks.video.subtitles.reading import MAX_BYTES, read_subtitles

SRT = "1\n00:00:00,400 --> 00:00:02,500\nSlide the\nprobe down.\n\n2\n00:00:03,000 --> 00:00:05,000\nR & L.\n"
ASS = r"""[Script Info]
Title: A lesson

[Events]
Format: Layer, Start, End, Style, Name, MarginL, MarginR, MarginV, Effect, Text
Comment: 0,0:00:00.00,0:00:09.00,Default,,0,0,0,,Check this
Dialogue: 0,0:00:00.00,0:00:09.00,Default,,0,0,0,,{\p1}m 0 0 l 9 9{\p0}
Dialogue: 0,0:00:03.00,0:00:05.00,Default,Jane Doe,0,0,0,,R\h& L.{a remark}
Dialogue: 0,0:00:00.40,0:00:02.50,Default,Jane Doe,0,0,0,,{\i1}Slide{\i0} the\Nprobe down.
Dialogue: 1,0:00:00.40,0:00:02.50,Default,Jane Doe,0,0,0,,{\blur3}Slide the\Nprobe down.
"""
TTML = """<?xml version="1.0" encoding="utf-8"?>
<tt xmlns="http://www.w3.org/ns/ttml" xmlns:ttp="http://www.w3.org/ns/ttml#parameter"
 ttp:tickRate="1000" ttp:frameRate="10"><body><div>
<p begin="00:00:00.400" end="00:00:02.500"><span>Slide</span> the<br/>probe down.</p>
<p begin="3s" end="5s">R &amp; L.</p></div></body></tt>"""
GERMAN = """<div xml:lang="de"><p begin="0.3s" end="2.6s">Schieben Sie die Sonde nach unten.</p>
<p begin="3s" end="5s">R und L.</p></div>"""
PRINTED = """Detected language: English
[00:00.400 --> 00:02.500] Slide the
probe down.
/lib/whisper/timing.py:42: UserWarning: Failed to launch Triton kernels
  warnings.warn(
[00:03.000 --> 00:05.000]  R & L.
output_srt: saving output to 'talk.srt'

Done in 12 seconds
"""
SEGMENTS = [
    {"start": 0.4, "end": 2.5, "text": " Slide the probe down."},
    {"start": 3, "end": 5, "text": " R & L."},
]
FORMS = {
    "short time fields": SRT.replace("00:00:00,400", "00:00:0,400").replace("00:00:02,500", "0:0:2,5"),
    "other marks in times": SRT.replace("00,400 -->", "00:400 \N{EN DASH}>").replace(":05,000", ":05"),
    "no empty lines": SRT.replace("\n\n", "\n"),
    "two joined files": "\ufeff" + SRT.replace("\n2\n", "\n\ufeff1\n") + "\x1a",
    "sbv": "0:00:00.400,0:00:02.500\nSlide the\nprobe down.\n\n0:00:03.000,0:00:05.000\nR & L.",
    "whisper's output": "[00:00.400 --> 00:02.500] Slide the probe down.\n[00:03.000 --> 00:05.000]  R & L.",
    "whisper's output among its log": PRINTED,
    "ass": ASS,
    "ssa": ASS.replace("Layer", "Marked").replace(": 0,", ": Marked=0,").replace(": 1,", ": Marked=0,"),
    "ttml": TTML,
    "dfxp": TTML.replace("ns/ttml", "2006/10/ttaf1"),
    "ttml in frames and ticks": TTML.replace("00.400", "00:04").replace('"3s" end="5s"', '"3000t" dur="20f"'),
    "ttml in nested divisions": TTML.replace("<p ", "<div><p ").replace("</p>", "</p></div>"),
    "ttml with a translation": TTML.replace("<div>", f"{GERMAN}<div>").replace(
        "<tt ", '<tt xml:lang="en-GB" '
    ),
    "ttml with translated lines": TTML.replace(
        "R &amp; L.", '<span xml:lang="de">R und L.</span><br/><span xml:lang="en">R &amp; L.</span>'
    ),
    "whisper": json.dumps({"text": "", "segments": SEGMENTS}),
    "whisper's segments": json.dumps(SEGMENTS),
    "whisper's lines": "\n".join(map(json.dumps, SEGMENTS)),
    "transformers": json.dumps(
        {"chunks": [{"timestamp": [s["start"], s["end"]], "text": s["text"]} for s in SEGMENTS]}
    ),
    "whisper.cpp": json.dumps(
        {
            "transcription": [
                {"offsets": {"from": s["start"] * 1000, "to": s["end"] * 1000}, "text": s["text"]}
                for s in SEGMENTS
            ]
        }
    ),
}


@pytest.fixture
def read(tmp_path):
    def read(content):
        (path := tmp_path / "talk").write_bytes(content if isinstance(content, bytes) else content.encode())
        return [(word.text, word.start_s, word.end_s) for word in read_subtitles(path)]

    return read


@pytest.fixture
def said(read):
    def said(*texts):
        cues = (f"00:{2 * at:02}.000 --> 00:{2 * at + 2:02}.000\n{text}" for at, text in enumerate(texts))
        return " ".join(text for text, _, _ in read("\n\n".join(["WEBVTT", *cues])))

    return said


@pytest.mark.parametrize("form", FORMS)
def test_every_format_gives_the_same_words_and_times(read, form):
    assert read(FORMS[form]) == [
        ("Slide", 0.4, 0.983),
        ("the", 0.983, 1.333),
        ("probe", 1.333, 1.917),
        ("down.", 1.917, 2.5),
        ("R", 3, 3.5),
        ("&", 3.5, 4),
        ("L.", 4, 5),
    ]


def test_another_language_in_ttml_stays_where_it_is_no_translation(read):
    guest = '<p xml:lang="de" begin="6s" end="7s">Danke.</p></div>'
    latin = '<br/><span xml:lang="la">ad cranium.</span>'
    text = TTML.replace("</div>", guest).replace("the<br/>probe down.", latin)
    assert " ".join(word for word, _, _ in read(text)) == "Slide ad cranium. R & L. Danke."


def test_numbers_arrows_and_times_of_day_in_the_text_are_words(said):
    texts = ["A depth of\n15", "liver --> kidney", "12:30 is lunch", "7"]
    assert said(*texts) == " ".join(" ".join(texts).split())


@pytest.mark.parametrize("is_beside", [False, True])
def test_whispers_words_keep_their_times_and_the_texts_punctuation(read, is_beside):
    timed = [(" See", 1, 1.2), (" B", 2, 2.1), ("-lines", 2.1, 2.6), (" now", 4, 4.5)]
    words = [{"word": word, "start": start, "end": end} for word, start, end in timed]
    words.insert(1, {"word": "3"})
    segment = {"start": 0, "end": 9, "text": " See 3 B-lines, now."}
    result = {"segments": [segment], "words": words} if is_beside else [segment | {"words": words}]
    assert read(json.dumps(result)) == [
        ("See", 1, 1.2),
        ("3", 1.2, 2),
        ("B-lines,", 2, 2.6),
        ("now.", 4, 4.5),
    ]


def test_a_corrected_segment_counts_for_more_than_its_words(read):
    segment = {"start": 0, "end": 1, "text": "Pleura", "words": [{"word": "Plural", "start": 0, "end": 0.5}]}
    assert read(json.dumps([segment])) == [("Pleura", 0, 1)]


@pytest.mark.parametrize(
    "name",
    [
        *("Tutor One: ", "Dr. Jane Doe (she/her): ", "Doe, Jane: ", "jdoe42: ", "Ann's iPad: ", "JANE:\n"),
        *("&gt;&gt; JANE DOE: ", "- Jane: ", "[SPEAKER_00]: ", "Speaker 1: ", "<v Jane Doe>", "(Jane Doe)\n"),
        *("Иван Петров: ", "田中\N{FULLWIDTH COLON}"),
    ],
)
def test_a_name_before_each_cue_is_no_word(said, name):
    text = said(f"{name}Now I rock the", f"{name}probe towards the head.")
    assert text == "Now I rock the probe towards the head."


@pytest.mark.parametrize(
    "name", ["NAR", "Jane Doe", "Dr. Rose", "Instructor", ">> Mark", "María de la Cruz", "[SPEAKER_00]"]
)
def test_a_name_that_is_given_once_is_no_word(said, name):
    assert said("Ready.", f"{name}: I rock", "the probe.", "Good.") == "Ready. I rock the probe. Good."


def test_a_dialogue_keeps_what_its_speakers_say_before_a_colon(said):
    texts = ["Jane Doe: Step one: rock it.", "Note: go slowly.", "Why?\nOmar: To see.", "Jane Doe: Yes."]
    assert said(*texts, "So.", "Good.") == "Step one: rock it. Note: go slowly. Why? To see. Yes. So. Good."


def test_a_guest_in_a_meeting_is_no_word_either(said):
    texts = ["Ann Lee: a.", "Ann Lee: b.", "Ann Lee: c.", "Dr. Case: d.", "Step one: e."]
    assert said(*texts) == "a. b. c. d. Step one: e."


def test_a_meeting_may_have_long_names_and_cues_without_one(said):
    host = "Jane Doe, MD, RDMS - Saint Elsewhere Teaching Hospital"
    assert said(*[f"{host}: a."] * 5, "b.", "iPhone (2): c.") == "a. a. a. a. a. b. c."


def test_sounds_in_parentheses_are_no_words(said):
    assert said("(speaker 0) Fan (laughs) it.", "(upbeat music)", "(machine beeping)") == "Fan it."


def test_a_listeners_word_does_not_squeeze_the_speakers_cue(read):
    cues = "00:03.000 --> 00:05.000\n<v Jo>Now fan the arm</v>\n\n00:03.200 --> 00:03.400\n<v Al>Yeah.</v>"
    assert [start_s for _, start_s, _ in read(f"WEBVTT\n\n{cues}")] == [3, 3.5, 4, 4.5, 5]


def test_a_line_that_is_repeated_for_each_highlighted_word_counts_once(read):
    texts = ["<u>Fan</u> it\nup.", "Fan it\nup.", "Fan <u>it</u>\nup.", "Fan it\n<u>up.</u>"]
    cues = (f"{at + 1}\n00:00:0{at},000 --> 00:00:0{at + 1},000\n{text}" for at, text in enumerate(texts * 2))
    once = [("Fan", 0, 1), ("it", 2, 3), ("up.", 3, 4)]
    assert read("\n\n".join(cues)) == once + [(text, start + 4, end + 4) for text, start, end in once]


def test_a_number_alone_on_a_printed_line_is_no_cue_number(read):
    assert read("[00:00.000 --> 00:01.000]  15\n[00:01.000 --> 00:02.000]  cm") == [
        ("15", 0, 1),
        ("cm", 1, 2),
    ]


def test_whisper_cpps_pieces_of_words_are_joined(read):
    pieces = [
        {"offsets": {"from": 500 * at, "to": 500 * at + 500}, "text": text}
        for at, text in enumerate([" The", " ple", "ura", " slides", "."])
    ]
    assert read(json.dumps({"transcription": pieces})) == [
        ("The", 0, 0.5),
        ("pleura", 0.5, 1.5),
        ("slides.", 1.5, 2.5),
    ]


def test_openais_words_without_segments_get_the_texts_punctuation(read):
    words = [{"word": word, "start": at, "end": at + 0.5} for at, word in enumerate(["See", "B", "lines"])]
    result = {"text": "See, B-lines.", "words": words}
    assert read(json.dumps(result)) == [("See,", 0, 0.5), ("B-lines.", 1, 2.5)]


def test_names_in_captions_without_punctuation(said):
    assert said("a", "JANE: b", "c", "d", "JANE: e", "f") == "a b c d e f"


def test_a_name_of_ordinary_words_goes_where_it_opens_every_cue(said):
    assert said(*(f"Left Lab: {word}" for word in "abcde")) == "a b c d e"


@pytest.mark.parametrize(
    "texts",
    [
        ["Step one: rock the probe.", "Step two: slide it."],
        ["STEP 1: Rock.", "STEP 2: Slide.", "Step Three: Fan."],
        ["Tip: use gel.", "Tip: go slowly."],
        ["IVC: it collapses.", "Apical Four Chamber: tilt up.", "Importantly: breathe."],
        ["Diaphragm: bright.", "Diaphragm: it moves.", "That is the diaphragm."],
        ["EPSS: measure it.", "A normal EPSS is small."],
        ["We call this the", "Sandy Beach: it moves."],
        ["Look.", "TAPSE: 20 mm.", "Seashore: normal.", "Sandy Beach: it moves."],
        ["Look.", "MR: severe.", "MS: none.", "MR Jet: wide."],
        ["The IVC (inferior vena cava) is flat."],
        ["Here is what to do: fan.", "The ratio is 2:1 at 10:30."],
    ],
)
def test_what_is_said_before_a_colon_stays(said, texts):
    assert said(*texts) == " ".join(texts)


REFUSED = {
    "cyrillic": (SRT.replace("Slide", "Наклоните").encode("cp1251"), "not UTF-8 text, as line 3 .* Save it"),
    "utf-16": (SRT.encode("utf-16-le"), "not UTF-8"),
    "no arrow": (SRT.replace("03,000 -->", "03,000 -"), "line 7 does not give a start"),
    "number beside time": (SRT.replace("\n2\n", "\n2 "), "line 6 does not give a start"),
    "broken time": (SRT.replace("05,000", "05;000"), "line 7 does not give a start"),
    "cut ass": (ASS + "Dialogue: 0,0:00:06.00,0:00:07.00,Def", "line 11 does not give"),
    "other fields": (ASS.replace("Style, Name, ", ""), "line 5 does not name the ten"),
    "cut ttml": (TTML[:-9], "not complete TTML"),
    "untimed ttml": (TTML.replace(' begin="3s" end="5s"', ""), "no begin and end"),
    "entities": (TTML.replace("<tt ", '<!DOCTYPE tt [<!ENTITY a "b">]><tt '), "XML entities"),
    "deep ttml": (TTML.replace("R &", "<span>" * 5000 + "</span>" * 5000 + "&"), "nests too deeply"),
    "deep json": ('{"events":' + "[" * 100_000, "nests more than 64"),
    "other json": ('{"text": "Slide the probe."}', "neither complete json3 nor"),
    "no number": ('[{"start": NaN, "end": 1, "text": "a"}]', "neither complete json3 nor"),
    "many words": (SRT + "a " * 200_001, "more than 200,000 words"),
}


@pytest.mark.parametrize("form", REFUSED)
def test_what_cannot_be_read_is_refused_with_its_cause(read, form):
    content, cause = REFUSED[form]
    with pytest.raises(SourceError, match=f"talk.*{cause}"):
        read(content)


def test_an_oversized_file_is_refused(tmp_path):
    with (path := tmp_path / "talk.srt").open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    with pytest.raises(SourceError, match=r"talk\.srt is larger than 20 MB"):
        read_subtitles(path)
