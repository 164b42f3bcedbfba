"""A name planted in every input is in nothing that leaves the project, and neither is a hash of it."""

import shutil

import pytest

from sonoforge import api
from sonoforge.schemas.errors import InputError
from sonoforge.schemas.kinds import kind_named
from sonoforge.schemas.settings import ModelSettings
from sonoforge.tasks.export.formats import FORMATS, load_format
from sonoforge.tasks.operations.run_outcome import of_error, of_result, public_outcome, without_cause
from sonoforge.warehouse.project import Project
from sonoforge.warehouse.releases import find_release
from sonoforge.warehouse.secret import VARIABLE
from tests.evaluation.chest_models import Player, unsure_at_first
from tests.evaluation.providers import Provider
from tests.privacy import planted
from tests.privacy.planted import INSIDE, NUMBER, hashes, holding
from tests.scripted_model import ScriptedModel

NAME = "Zebedee"
LEAVING = ("releases", "exports", "reports", "splits.csv", "ids.csv", "webhook.json")


@pytest.fixture(scope="module")
def model():
    with ScriptedModel() as server:
        yield server


@pytest.fixture(scope="module", params=["video", "fetal", "chest"])
def kind(request):
    return request.param


@pytest.fixture(scope="module", autouse=True)
def own_secrets():
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv(VARIABLE)
        yield


@pytest.fixture(scope="module")
def built(kind, model, tmp_path_factory):
    """The project, and the id of the question that a person has rejected."""
    root = getattr(planted, kind)(tmp_path_factory.mktemp(NAME) / "project", NAME, model)
    return root, planted.reviewed(root, NAME)


def score(root, kind):
    with Provider() as provider:
        if kind == "chest":
            provider.reply = Player(find_release(root, "v2"), unsure_at_first)
        settings = dict(provider.settings(f"hosted_vllm//home/{NAME}/tuned")) | {"options": {"user": NAME}}
        mode = "image" if kind == "chest" else "blind"
        api.evaluate(root, "v2", model=ModelSettings(**settings), mode=mode, judge=kind == "chest")


def test_the_name_is_in_nothing_that_leaves(built, kind):
    root, _ = built
    objections = {name: load_format(name).objection for name in FORMATS}
    for form in (name for name, each in objections.items() if not (each and each(kind_named(kind)))):
        api.export(root, format=form, with_clips=form == "hf")
        if kind != "chest":
            api.export(root, format=form, with_clips=form == "inspect", hide_answers=True)
    score(root, kind)
    api.report(root)
    outcome = public_outcome(of_result("lab", api.build(root)), Project.open(root))
    assert outcome.result.failed_sources
    (root / "webhook.json").write_text(outcome.model_dump_json())
    assert holding([NAME, INSIDE, NUMBER], *(root / name for name in LEAVING)) == []
    assert [(each.faults, each.exposes) for each in api.verify(root).releases] == [((), ())] * 2


def test_the_project_still_shows_it_even_without_its_store(built, tmp_path):
    root = shutil.copytree(built[0], tmp_path / "moved", ignore=shutil.ignore_patterns("store"))
    history = api.why(root, built[1])
    assert f"This is {NAME}" in history.candidate.detail
    assert NAME.lower() in history.source.uri.lower()
    for column, table in (("source_uri", "questions"), ("uri", "sources"), ("detail", "decisions")):
        assert api.sql(root, f"FROM {table} WHERE {column} ILIKE '%{NAME}%'")


@pytest.mark.slow
def test_no_id_can_be_recomputed_from_the_name(built, kind, model, tmp_path, monkeypatch):
    """What a stranger gets from the same files and names, they get from other names too."""
    monkeypatch.setenv(VARIABLE, "the secret of a stranger")
    found = []
    for name in (NAME, "Other"):
        root = getattr(planted, kind)(tmp_path / name / "project", name, model)
        # Saves the work on the same media.
        shutil.copytree(built[0] / "store", root / "store", dirs_exist_ok=True)
        api.build(root)
        found.append(hashes(*(root / each for each in LEAVING)))
    own = hashes(*(built[0] / each for each in ("releases/v1", "splits.csv", "ids.csv")))
    assert (own & found[0]) - found[1] == set()
    words = "SELECT split, question, options, answer FROM questions WHERE release = 'v1' ORDER BY ALL"
    assert api.sql(tmp_path / NAME / "project", words) == api.sql(built[0], words)
    ids = api.sql(built[0], "SELECT question_id, set_id, source_id, video_id FROM questions")
    assert found[0].isdisjoint(value.lstrip("ipsv") for row in ids for value in row.values() if value)


@pytest.mark.slow
def test_a_clone_without_the_secret_keeps_ids_splits_and_decisions(built, tmp_path):
    ignored = shutil.ignore_patterns("private", "store", "*.duckdb")
    root, rejected = shutil.copytree(built[0], tmp_path / "clone", ignore=ignored), built[1]
    assert api.diff(root, built[0] / "releases/v2", "v2").changed == ()
    result = api.build(root)
    assert (result.release, result.latest_release) == (None, "v2")
    assert f"This is {NAME}" in api.why(root, rejected).candidate.detail


def test_without_the_secret_and_the_releases_a_rejection_holds(built, tmp_path):
    ignored = shutil.ignore_patterns("private", "releases", "tables", "*.duckdb")
    root = shutil.copytree(built[0], tmp_path / "clone", ignore=ignored)
    api.build(root)
    query = (
        "SELECT question_id, source_id, split FROM candidates JOIN sources USING (source_id) "
        "WHERE release = '{}' AND checksum IS NOT NULL "
        "AND coalesce(turn.stage, 'opening') = 'opening' ORDER BY 1"
    )
    assert api.sql(root, query.format("v1")) == api.sql(built[0], query.format("v2"))
    assert api.why(root, built[1]).candidate.reason == "rejected_by_person"


def test_a_webhook_gets_the_place_of_an_error_but_not_its_words():
    told = [
        without_cause(of_error("lab", error), error).error
        for error in (
            InputError(f'sources.csv line 7: "{NAME}.mp4" has no category.'),
            InputError(f"{NAME}.yaml line 2: it is wrong."),
            OSError(f"/data/{NAME}"),
            KeyError(NAME),
        )
    ]
    assert "sources.csv line 7" in told[0]
    assert NAME not in str(told)
