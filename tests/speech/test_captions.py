import pytest
from yt_dlp.extractor.generic import GenericIE

from sonoforge.schemas.media import Transcript, Word
from sonoforge.schemas.progress import no_progress
from sonoforge.schemas.sources import SourceRow
from sonoforge.schemas.work import SourceWork
from sonoforge.tasks.video.sources.stage import fetch
from sonoforge.tasks.video.speech import stage
from sonoforge.warehouse.project import Project
from tests.projects import configure
from tests.sources.file_server import FileServer
from tests.video import makers


@pytest.fixture
def site(tmp_path, monkeypatch):
    heard = Transcript(words=(Word(start_s=0, end_s=1, text="Whisper"),), language="en")
    monkeypatch.setattr(stage, "_heard", lambda *_: heard)
    makers.write_video(tmp_path / "a.mp4", makers.numbered(20))
    for name, text in {"en": "Sweep", "de": "Schwenken"}.items():
        (tmp_path / f"{name}.vtt").write_text(f"WEBVTT\n\n00:00.200 --> 00:01.500\n{text}\n")
    tracks = '<track kind="captions" srclang="en-GB" src="en.vtt"><track srclang="de" src="de.vtt">'
    (tmp_path / "a.html").write_text(f'<html><video src="a.mp4">{tracks}</video></html>')
    with FileServer(tmp_path) as server:
        yield server


def narration(project, site, which, language="en", retry_failed=False):
    configure(project, speech={"site_captions": which})
    opened = Project.open(project, retry_failed)
    row = SourceRow(uri=site.url("a.html"), category="abdominal", language=language)
    work = stage.transcribe_narration(opened, fetch(opened, SourceWork(row=row), no_progress), no_progress)
    return [word.text for word in work.transcript.words]


def asked(site):
    return [request.target for request in site.requests if request.target.endswith(".vtt")]


@pytest.mark.slow
def test_captions_are_fetched_on_request_in_one_language_and_once(project, site, caplog):
    assert narration(project, site, "never") == ["Whisper"]
    assert narration(project, site, "written") == ["Sweep"]
    assert asked(site) == ["/en.vtt"]
    site.requests.clear()
    assert narration(project, site, "written") == ["Sweep"]
    assert (site.requests, caplog.messages) == ([], [])


def test_whisper_stands_in_and_says_why(project, site, caplog):
    (site.folder / "de.vtt").write_text("<html>Sorry</html>")
    for language, cause in ((None, "Give its language"), ("fr", "only in de, en"), ("de", "cannot be read")):
        assert narration(project, site, "any", language) == ["Whisper"]
        assert "Whisper stands in" in caplog.messages[-1]
        assert cause in caplog.messages[-1]


def test_after_a_429_the_words_change_only_on_request(project, site, caplog):
    site.statuses["en.vtt"] = 429
    assert narration(project, site, "written") == ["Whisper"]
    assert "HTTP 429" in caplog.text
    site.statuses.clear()
    assert narration(project, site, "written") == ["Whisper"]
    assert narration(project, site, "written", retry_failed=True) == ["Sweep"]


def test_automatic_captions_need_asking_for_and_are_never_translations(project, site, monkeypatch):
    tracks = {
        "de": [{"ext": "vtt", "url": site.url("de.vtt") + "?tlang=de"}],
        "en-orig": [{"ext": "ttml", "url": site.url("en.ttml")}, {"ext": "vtt", "url": site.url("en.vtt")}],
    }
    video = {"id": "a", "title": "a", "url": site.url("a.mp4"), "automatic_captions": tracks}
    monkeypatch.setattr(GenericIE, "_real_extract", lambda *_: dict(video))
    assert narration(project, site, "written", None) == ["Whisper"]
    assert narration(project, site, "any", None) == ["Sweep"]
    assert narration(project, site, "any", "de") == ["Whisper"]
