import os
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec

import jiwer
import numpy as np
import pytest
from whisper_normalizer.basic import BasicTextNormalizer

from sonoforge.schemas.errors import InputError
from sonoforge.schemas.media import MediaInfo, Span, Transcript
from sonoforge.schemas.media_settings import SpeechSettings
from sonoforge.schemas.progress import no_progress
from sonoforge.schemas.sources import SourceError
from sonoforge.tasks.media.decoding.probe import probe
from sonoforge.tasks.models.weights import hub
from sonoforge.tasks.models.weights.whisper_ctranslate2 import ctranslate2_folder
from sonoforge.tasks.video.speech import faster_engine
from sonoforge.tasks.video.speech import transcribe as module
from sonoforge.tasks.video.speech.transcribe import check_engine, release_models, transcribe
from tests.speech.recordings import RATE, SENTENCES, save, sentence, track

TINY = SpeechSettings(model="tiny")
TIME = np.arange(20 * RATE) / RATE
NOTES = 220 * 2 ** (np.array([0, 4, 7, 12, 9, 5, 2, 7])[(TIME * 3).astype(int) % 8] / 12)
NOT_SPEECH = {
    "silence": 0 * TIME,
    "tone": 0.3 * np.sin(2 * np.pi * 440 * TIME),
    "hiss": np.random.default_rng(0).normal(0, 0.003, len(TIME)),
    "tune": sum(np.sin(2 * np.pi * NOTES * k * TIME) / k for k in (1, 2, 3))
    * np.exp(-4 * (TIME * 3 % 1))
    / 4,
}


@pytest.fixture(scope="module")
def lesson(tmp_path_factory):
    samples = track(50, (12, sentence("probe")), (41, sentence("picture")))
    yield save(tmp_path_factory.mktemp("speech") / "lesson.m4a", samples)
    release_models()


def run(path, settings=TINY, **options):
    defaults = {"language": "en", "glossary": (), "progress": no_progress, "label": "lesson"}
    return transcribe(path, probe(path), settings, **defaults | options)


def assert_says(words, name, start_s):
    plain, heard = BasicTextNormalizer(), " ".join(word.text for word in words)
    assert jiwer.wer(plain(SENTENCES[name]), plain(heard)) <= 0.2, heard
    assert words[-1].text.endswith(".")
    assert words[0].start_s == pytest.approx(start_s, abs=0.3)
    assert words[-1].end_s == pytest.approx(start_s + len(sentence(name)) / RATE, abs=0.6)


@pytest.mark.real_models
@pytest.mark.parametrize("engine", ["faster-whisper", "openai-whisper"])
def test_words_and_their_times_across_long_silences(lesson, engine, capfd):
    if engine == "openai-whisper" and not find_spec("whisper") and not os.environ.get("CI"):
        pytest.skip("needs the extra openai-whisper")
    seen = []
    settings = SpeechSettings(engine=engine, model="tiny")
    glossary = ["pleura", "B-lines", "Doppler", "caliper"]
    transcript = run(lesson, settings, language=None, glossary=glossary, progress=lambda *s: seen.append(s))
    assert transcript.language == "en"
    assert_says([word for word in transcript.words if word.start_s < 30], "probe", 12)
    assert_says([word for word in transcript.words if word.start_s >= 30], "picture", 41)
    assert seen[-1] == ("lesson", pytest.approx(50, abs=0.1), pytest.approx(50, abs=0.1))
    assert capfd.readouterr().out == ""


@pytest.mark.real_models
def test_spans_side_by_side_share_one_model(lesson, monkeypatch):
    release_models()
    loads, load = [], faster_engine._load
    monkeypatch.setattr(faster_engine, "_load", lambda *given: loads.append(given) or load(*given))
    spans = [Span(start_s=5, end_s=30), Span(start_s=30, end_s=999)]
    with ThreadPoolExecutor() as pool:
        first, second = pool.map(lambda span: run(lesson, span=span), spans)
    assert_says(first.words, "probe", 12)
    assert_says(second.words, "picture", 41)
    assert len(loads) == 1


@pytest.mark.real_models
@pytest.mark.parametrize("form", ["ctranslate2", "transformers"])
def test_a_model_in_a_folder(lesson, form, tmp_path, monkeypatch):
    if form == "ctranslate2":
        folder = ctranslate2_folder("tiny", no_progress)
    else:
        folder = hub.download(
            "openai/whisper-tiny", ["*config.json", "tokenizer.json", "model.safetensors"], no_progress
        )
    monkeypatch.setenv("SONOFORGE_CACHE", str(tmp_path))
    transcript = run(lesson, SpeechSettings(model=str(folder)), span=Span(start_s=0, end_s=20))
    assert_says(transcript.words, "probe", 12)


@pytest.mark.real_models
def test_encodings_in_half_precision_as_a_gpu_gives_them(lesson, monkeypatch):
    release_models()
    encode = faster_engine.FasterWhisper._encode
    monkeypatch.setattr(faster_engine.FasterWhisper, "_encode", lambda *given: np.float16(encode(*given)))
    transcript = run(lesson, language=None, span=Span(start_s=0, end_s=20))
    release_models()
    assert_says(transcript.words, "probe", 12)


@pytest.mark.real_models
def test_an_unknown_language_fails_only_its_source(lesson):
    with pytest.raises(SourceError, match='does not know the language "xx"'):
        run(lesson, language="xx")


@pytest.mark.parametrize("name", NOT_SPEECH)
def test_without_a_voice_whisper_is_not_loaded(tmp_path, monkeypatch, name):
    monkeypatch.setattr(module, "_engine", lambda *_: pytest.fail("Whisper was loaded"))
    assert run(save(tmp_path / "a.wav", NOT_SPEECH[name])) == Transcript(words=(), language=None)


def test_no_sound_and_a_start_after_the_end(lesson):
    mute = MediaInfo(duration_s=5, picture=None, audio_stream=None)
    with pytest.raises(SourceError) as no_sound:
        transcribe(lesson, mute, TINY, language=None, glossary=(), progress=no_progress, label="")
    with pytest.raises(SourceError) as too_late:
        run(lesson, span=Span(start_s=60, end_s=70))
    assert (no_sound.value.reason, too_late.value.reason) == ("no_audio", "bad_range")


def test_wrong_settings_are_found_before_a_build(tmp_path, monkeypatch):
    monkeypatch.setattr(module, "find_spec", lambda name: None)
    monkeypatch.setattr(faster_engine, "has_gpu", lambda: False)
    check_engine(SpeechSettings())
    for wrong, message in [
        ({"model": "smal"}, 'Did you mean "small"?'),
        ({"model": str(tmp_path)}, "no Whisper config.json"),
        ({"engine": "openai-whisper"}, 'pip install ".[openai-whisper]"'),
        ({"device": "cuda"}, "no CUDA GPU"),
    ]:
        with pytest.raises(InputError) as caught:
            check_engine(SpeechSettings(**wrong))
        assert message in str(caught.value)


@pytest.mark.real_models
def test_a_repository_that_is_already_ctranslate2_is_fetched_once(lesson, tmp_path, monkeypatch):
    folder, asked = ctranslate2_folder("tiny", no_progress), []
    monkeypatch.setenv("SONOFORGE_CACHE", str(tmp_path))
    monkeypatch.setattr(hub, "list_files", lambda name: [file.name for file in folder.iterdir()])
    monkeypatch.setattr(hub, "download", lambda name, patterns, progress: asked.append(patterns) or folder)
    transcript = run(lesson, SpeechSettings(model="someone/tiny-ct2"), span=Span(start_s=0, end_s=20))
    assert_says(transcript.words, "probe", 12)
    ctranslate2_folder("someone/tiny-ct2", no_progress)
    assert len(asked) == 1
    assert "model.bin" in asked[0]
