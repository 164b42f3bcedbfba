"""What earlier versions stored opens whole. If a test fails, migrate the format, and leave its files."""

import json
import shutil
from collections import Counter

import pytest

from sonoforge import api
from sonoforge.schemas.record import FORMAT_VERSION
from sonoforge.warehouse.project import Project
from tests.commands.review.serving import served
from tests.compatibility.making import HERE, contents

PROJECTS = [
    f"format-{number}/{kind}"
    for number in range(1, FORMAT_VERSION + 1)
    for kind in ("video", "fetal", "chest")
]


@pytest.fixture(params=PROJECTS)
def name(request):
    return request.param


@pytest.fixture
def root(name, tmp_path):
    return shutil.copytree(HERE / name, tmp_path / "project")


def within(new, old):
    """Without the columns and fields that have been added since."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: within(new[key], value) for key, value in old.items()}
    if isinstance(old, list) and isinstance(new, list) and old:
        return [within(each, old[0]) for each in new]
    return new


def test_every_table_has_the_rows_that_it_had(name, root):
    now = contents(root)
    for table, rows in json.loads((HERE / f"{name}.json").read_text()).items():
        assert Counter(map(json.dumps, within(now[table], rows))) == Counter(map(json.dumps, rows)), table
    assert now["questions"]
    assert now["scores"]


def test_releases_reviews_and_scores_open(root, tmp_path):
    assert [len(each.faults) for each in api.verify(root).releases] == [0, 0]
    [accepted] = api.diff(root, "v1", "v2").changed
    history = api.why(root, accepted.question_id)
    assert [(each.reviewer, each.state) for each in history.reviews] == [("Scripted", "standing")]
    report = api.report(root, "v2")
    assert report.reasoning.scores if report.reasoning else report.sections[0].leaderboard
    api.export(root, "v2", format="hf", out=tmp_path / "export", with_clips=True)
    assert list(tmp_path.glob("export/**/*.parquet"))
    with served(root) as app:
        assert "Scripted" in app.get(f"/questions/{accepted.question_id}").text


def test_it_can_be_built_on(name, root):
    if name.endswith("video"):
        # Its model is gone, so the build goes as far as it needs none.
        listed = len(Project.open(root).sources)
        assert api.build(root, until="transcribe").funnel.usable_sources == listed
    else:
        assert api.build(root).funnel.kept == api.releases(root)[1].questions
        assert api.diff(root, "v2", "latest").removed == ()
    assert api.sql(root, "SELECT count(*) AS n FROM sources WHERE status != 'ok'") == [{"n": 0}]
