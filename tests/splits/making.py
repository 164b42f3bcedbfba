"""Collections with chosen columns, and their splits without a whole build."""

from sonoforge.schemas.progress import no_progress
from sonoforge.tasks.images.splitting import settle_splits
from sonoforge.tasks.images.survey import survey
from sonoforge.warehouse.project import Project
from tests.fetal.collections import DIAGNOSES, save, speckle, write
from tests.images.projects import image_project

SHARES = {"train": 0.5, "test": 0.5}


def collection(kind, folder, columns, images=12, place=lambda row: ""):
    """`columns` gives a function of the row for each heading. A radiograph's masks are never opened."""
    lines = [",".join(["file", "label", *columns])]
    for row in range(images):
        name = f"{place(row)}scan{row}"
        save(folder / "images" / f"{name}.png", speckle(folder.name, row))
        if kind == "chest":
            write(folder / "masks" / f"{name}.npy")
        lines.append(
            ",".join([f"{name}.png", DIAGNOSES[row % 3], *(str(cell(row)) for cell in columns.values())])
        )
    write(folder / "labels.csv", *lines)
    return folder


def project_of(kind, root, *folders):
    return image_project(root, kind, *folders, splits=SHARES, images={"small_collection": 0})


def settled(root):
    project = Project.open(root)
    images = survey(project, no_progress)
    settle_splits(project, images)
    return images


def by_row(root):
    """The split of each image of one collection, or why it is left out."""
    rows = sorted(settled(root), key=lambda each: int(each.name.rpartition("scan")[2].partition(".")[0]))
    return [each.fault.reason if each.fault else each.split for each in rows]


def assert_whole(splits, patient=lambda row: row // 3):
    """Both splits are in use, and no patient is in both."""
    assert set(splits) == set(SHARES)
    assert len({(patient(row), split) for row, split in enumerate(splits)}) == len(
        set(map(patient, range(len(splits))))
    )
