"""Releases from transcripts, alone and beside videos."""

import pytest

from sonoforge import api
from sonoforge.warehouse.releases import find_release
from tests.projects import configure


@pytest.fixture
def tried(project, lessons):
    """A project that was built from one transcript. It has no Whisper that could run."""
    configure(project, speech={"engine": "openai-whisper", "model": "no/such/model"})
    api.add(project, lessons[0].with_suffix(".vtt"), category="abdominal")
    assert api.build(project).release == "v1"
    return project


def test_a_transcript_gives_a_sound_release_without_clips(tried):
    release = find_release(tried, "v1")
    assert {each.file_name for each in release.questions()} == {None}
    assert not (release.folder / "clips").exists()
    card = (release.folder / "README.md").read_text()
    assert "**No picture was seen.**" in card
    assert "Whisper" not in card
    assert "materialize" not in card
    assert api.verify(tried).ok
