import pytest

from benchmarks.chest_positions import WORDING_FILE, measured, subject
from sonoforge.schemas.chest import ChestTask
from sonoforge.schemas.chest_wording import ChestWording
from sonoforge.schemas.errors import InputError
from sonoforge.tasks.chest.cases.findings import offers
from sonoforge.warehouse.reading.yaml_files import read_yaml

ROTATION = "{tolerance: 0.1, gap: 0.01, low: 0, high: 1}"


def edited(tmp_path, old, new):
    text = WORDING_FILE.read_text(encoding="utf-8")
    assert old in text
    (tmp_path / "questions.yaml").write_text(text.replace(old, new, 1), encoding="utf-8")
    return read_yaml(tmp_path / "questions.yaml", ChestWording, "questions.yaml")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "the {view} view",
            "the {veiw} view",
            r"line \d+: stems.view: {veiw} is not a placeholder here. Use {view}",
        ),
        ("the {view} view", "the {view.upper} view", "{view.upper} is not a placeholder"),
        ("the {view} view", "the {view:d} view", "{view:d} is not a placeholder"),
        ("the {view} view", "the {view view", "a brace has no partner"),
        ("the {view} view", "the PA view", "{view} is missing"),
        ("Is the mediastinum", "Is {} the", "mediastinal_widening.question: {} .* This text takes none"),
        ("below {threshold}", "below 0.4", "tasks.rotation.decision: {threshold} is missing"),
        ("from {low} to", "from {threshold} to", "carina_angle.decision: .* Use {low} and {high}"),
        ("normal: PA (posteroanterior)", "normal: I don't know", "would be offered twice"),
        ("  heart: the heart\n", "", "overlays.heart is missing"),
        ("    centred:", "    central:", "deviations must have exactly these keys"),
        ("rotation, inspiration]", "rotation, inspiration, inclusion]", "projection.related leaves too few"),
        ("related: [inclusion]", "related: [inclusoin]", "tasks.inspiration.related.0 is 'inclusoin'"),
        ("[cardiothoracic ratio]", "[a, b]", "cardiomegaly.numbers must list one name"),
        (ROTATION, ROTATION.replace("0.1", "0.2"), "rotation.scale has no room for 5 ranges"),
        (ROTATION, ROTATION.replace("0.1", "0.001"), "rotation.scale is finer than the value"),
        (ROTATION, ROTATION.replace("0.1", "wide"), "rotation.scale.tolerance is 'wide'"),
    ],
)
def test_a_mistake_is_named_with_its_fix(tmp_path, old, new, message):
    with pytest.raises(InputError, match=f"^questions.yaml.*{message}"):
        edited(tmp_path, old, new)


def test_doubled_braces_are_text(tmp_path):
    wording = edited(tmp_path, "Is the mediastinum", "Is the {{upper}} mediastinum")
    assert wording.tasks[ChestTask.MEDIASTINAL_WIDENING].question == "Is the {upper} mediastinum widened?"


@pytest.mark.parametrize(("tolerance", "gap"), [(0.01, 0.01), (0.055, 0.03), (0.11, 0.02), (0.02, 0.16)])
def test_any_scale_that_is_accepted_has_ranges_for_every_value(tmp_path, tolerance, gap):
    wording = edited(tmp_path, ROTATION, f"{{tolerance: {tolerance}, gap: {gap}, low: 0, high: 1}}")
    for value in (step / 100 for step in range(101)):
        offered = offers(subject("a", measured(ChestTask.ROTATION, (value,), "PA")), wording, 1)
        assert offered
        for position, offer in offered.items():
            assert [index for index, each in enumerate(offer.ranges) if each.low <= value <= each.high] == [
                position
            ]
