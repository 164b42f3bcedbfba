import pytest

from sonoforge import api
from sonoforge.schemas.errors import InputError
from sonoforge.schemas.settings import Settings
from sonoforge.warehouse.project import Project


def settings(folder, text, encoding="utf-8"):
    (folder / "sonoforge.yaml").write_bytes(text.encode(encoding))
    return Project.open(folder).settings


def test_a_new_project_states_the_defaults(tmp_path):
    api.init(tmp_path / 'no: "é" #1')
    project = Project.open(tmp_path / 'no: "é" #1')
    assert project.settings == Settings(name='no: "é" #1')
    assert list(project.question_types) == ["action_goal", "artifact_resolution", "procedure_planning"]
    assert list(project.categories) == [
        "abdominal", "cardiothoracic", "genitourinary", "musculoskeletal", "obstetric", "vascular",
    ]  # fmt: skip


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_settings_as_editors_save_them(tmp_path, encoding):
    text = "name: Écho\r\nseed:\xa0010\r\nspeech:\r\n  # model: tiny\r\nclips: {crop: No}\r\n"
    assert settings(tmp_path, text, encoding) == Settings(name="Écho", seed=10, clips={"crop": False})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("seed: 1\nscrening: {}", 'line 2: screning is not a setting. Did you mean "screening"?'),
        ("clips:\n  crop: true\n  mins: 3", 'line 3: clips.mins is not a setting. Did you mean "min_s"?'),
        ("clips:\n  min_s: 2,5", "line 2: clips.min_s is '2,5'. It should be a number, with a point"),
        ("clips: {min_s: 9, max_s: 3}", "line 1: clips: max_s must be greater than min_s."),
        (
            "screening:\n  solvable_votes: 5",
            "screening.solvable_votes is '5'. It should be less than or equal to 4",
        ),
        ("speech:\n  engine: whisper", "It should be 'faster-whisper' or 'openai-whisper'."),
        ("splits: {dev: 20, test: 80}", "line 1: splits.dev is '20'"),
        ("splits: {dev: 0.5, test: 0.2}", "splits: the shares must add up to 1"),
        ("splits: {../up: 1}", "Use only a-z, 0-9, - and _."),
        (
            "models:\n  writer: {name: x, api_key: sk-1}",
            "models.writer.api_key is not a setting. Keys come from",
        ),
        ("models:\n  writer: {name: x, options: {api_key: sk-1}}", "put it in the environment"),
        ("models: openai/gpt", "models is 'openai/gpt'. It should be a section"),
        ("seed: 1\nseed: 2", 'line 2: "seed" is set on line 1 too.'),
        ("clips:\n\tmin_s: 3", "line 2: this is not valid YAML"),
        ("dask: localhost", "dask is not allowed. Write it as HOST:PORT"),
        ("seed:1", 'expected lines of the form "key: value"'),
        ("format: 3\nnovel: 1", "has format 3, and this sonoforge reads up to format 2. Upgrade"),
    ],
)
def test_a_wrong_setting_names_file_key_and_fix(tmp_path, text, message):
    with pytest.raises(InputError) as raised:
        settings(tmp_path, text)
    assert str(raised.value).startswith("sonoforge.yaml")
    assert message in str(raised.value)
    assert "sk-1" not in str(raised.value)


def test_a_glossary_may_be_one_text(project):
    api.add_category(project, "eye", glossary="optic nerve, lens")
    assert Project.open(project).categories["eye"].glossary == ("optic nerve", "lens")


def test_a_type_may_only_name_known_manoeuvres(project):
    path = project / "question_types" / "artifact_resolution.yaml"
    path.write_text(path.read_text().replace("[gain,", "[gian,"))
    with pytest.raises(InputError, match=r'artifact_resolution\.yaml.*"gian".*Did you mean "gain"'):
        _ = Project.open(project).question_types
