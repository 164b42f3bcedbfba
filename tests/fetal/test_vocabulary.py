from itertools import combinations

import pytest

from sonoforge import api
from sonoforge.schemas.fetal import FetalTask, FetalVocabulary
from sonoforge.tasks.fetal.layouts.finding import read_collection
from sonoforge.warehouse.project import Project
from tests.fetal.collections import MAKERS
from tests.images.projects import image_project


def vocabulary_of(root):
    return Project.open(root).read("vocabulary.yaml", FetalVocabulary)


@pytest.mark.parametrize("layout", MAKERS)
def test_it_knows_every_label_of_the_known_layouts(tmp_path, layout):
    tasks = vocabulary_of(image_project(tmp_path / "project", "fetal")).tasks
    images = read_collection(MAKERS[layout](tmp_path / "data")).images
    labels = {(label.task, label.text) for image in images for label in image.labels}
    unknown = {text for task, text in labels if not tasks[task].meaning(text)}
    assert labels
    assert unknown == ({"Other"} if layout == "fetal_planes_db" else set())


def test_a_label_excludes_neither_its_parents_nor_theirs(tmp_path):
    planes = vocabulary_of(image_project(tmp_path, "fetal")).tasks[FetalTask.PLANE]
    line = [planes.meaning(text) for text in ("FETAL_THORAX ", "heart standard plane", "4ch")]
    assert not any(planes.exclude(*pair) or planes.exclude(*pair[::-1]) for pair in combinations(line, 2))
    assert planes.exclude(planes.meaning("Trans-thalamic"), planes.meaning("trans cerebellum"))


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ("[Normal, {name: Benign, synonyms: [normal]}]", '"normal" is under both "Normal" and "Benign"'),
        ("[normal, {name: Benign, parents: [norml]}]", 'Did you mean "normal"'),
        ("[{name: A, parents: [B]}, {name: B, parents: [A]}]", "among its own parents"),
    ],
)
def test_a_vocabulary_that_contradicts_itself_is_refused(tmp_path, labels, message):
    root = image_project(tmp_path, "fetal")
    (root / "vocabulary.yaml").write_text(f"tasks:\n  diagnosis:\n    question: Q?\n    labels: {labels}\n")
    with pytest.raises(api.InputError, match=f"vocabulary.yaml line 2: tasks.diagnosis: .*{message}"):
        vocabulary_of(root)
