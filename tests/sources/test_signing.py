from contextlib import nullcontext
from unittest.mock import Mock

import pytest

from sonoforge import api
from sonoforge.schemas.progress import no_progress
from sonoforge.schemas.sources import SourceRow
from sonoforge.schemas.work import SourceWork
from sonoforge.tasks.video import stages
from sonoforge.tasks.video.sources import signature
from sonoforge.tasks.video.sources.signature import stored_signature
from sonoforge.tasks.video.sources.stage import fetch
from sonoforge.warehouse.project import Project
from tests.video import makers

pytestmark = pytest.mark.own_media


@pytest.mark.parametrize("fault", [None, RuntimeError("a bug")])
def test_the_scenes_stage_leaves_the_signature_even_if_it_fails(tmp_path, monkeypatch, fault):
    api.init(tmp_path / "project")
    opened, path = (
        Project.open(tmp_path / "project"),
        makers.write_video(tmp_path / "a.mp4", makers.scan(1, 30)),
    )
    row = SourceRow(uri=str(path), category="abdominal")
    work = fetch(opened, SourceWork(row=row), no_progress, scenes_follow=True)
    assert stored_signature(opened.store, work.fetched.checksum) is None
    alone = signature.measure(path, work.fetched.info, lambda _: None)
    if fault:
        monkeypatch.setattr(stages, "find_shots", Mock(side_effect=fault))
    else:
        monkeypatch.setattr(signature, "measure", lambda *_: pytest.fail("It was decoded twice"))
    with pytest.raises(RuntimeError) if fault else nullcontext():
        stages.detect_scenes(opened, work, no_progress)
    assert stored_signature(opened.store, work.fetched.checksum).tolist() == alone.tolist()
