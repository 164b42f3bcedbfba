import pickle

import cv2
import numpy as np
import pytest
from numpy.lib import format as npy

from sonoforge.schemas.labels import Region
from sonoforge.tasks.fetal.regions import boxes_of
from tests.fetal.collections import HEIGHT, WIDTH, block, save

BOX = (20, 10, 60, 50)
MASK = block(BOX)
OTHER = (90, 60, 120, 90)


def corners_of(folder, **region):
    (box,) = boxes_of(folder, [Region(**region)], WIDTH, HEIGHT)
    if isinstance(box, str):
        return box
    sides = (box.x * WIDTH, box.y * HEIGHT, (box.x + box.w) * WIDTH, (box.y + box.h) * HEIGHT)
    return tuple(map(round, sides))


def of_mask(folder, pixels, part=None):
    return corners_of(folder, mask=save(folder / "mask.png", pixels).name, part=part)


def pickled(folder, content, change=lambda data: data, protocol=4):
    array = np.array(content, object)
    with (folder / "masks.npy").open("wb") as file:
        npy.write_array_header_1_0(file, npy.header_data_from_array_1_0(array))
        file.write(change(pickle.dumps(array, protocol)))
    return corners_of(folder, mask="masks.npy", part="liver")


GOOD = {
    "filled": MASK,
    "ones": MASK // 255,
    "outline": MASK - block((21, 11, 59, 49)),
    "dotted outline": (MASK - block((21, 11, 59, 49)))
    * (np.indices(MASK.shape).sum(axis=0) % 3 > 0).astype(np.uint8),
    "far speck": MASK + block((120, 90, 123, 93)),
    "cut in two": MASK - block((36, 10, 44, 50)),
    "soft edges": cv2.GaussianBlur(MASK, (0, 0), 1.5),
    "larger": cv2.resize(MASK, None, fx=3, fy=3),
}


@pytest.mark.parametrize("mask", GOOD.values(), ids=GOOD)
def test_the_box_encloses_the_structure(tmp_path, mask):
    assert of_mask(tmp_path, mask) == BOX


DOUBTFUL = {
    "is empty": 0 * MASK,
    "2 parts so far apart": MASK + block(OTHER),
    "several values": MASK + block((60, 10, 90, 50), 100),
    "has several values": MASK // 255 + block(OTHER, 2),
    "all four corners": 255 - MASK,
    "96 x 128": MASK.T,
    "no area": block((5, 5, 6, 6)),
}


@pytest.mark.parametrize(("words", "mask"), DOUBTFUL.items(), ids=DOUBTFUL)
def test_a_doubtful_mask_gives_no_box(tmp_path, words, mask):
    assert words in of_mask(tmp_path, mask)


def test_parts_are_told_by_value_or_colour(tmp_path):
    values = MASK // 255 + block(OTHER, 2)
    assert [of_mask(tmp_path, values, part) for part in "12"] == [BOX, OTHER]
    assert of_mask(tmp_path, values, "3") == 'The mask mask.png ("3") is empty.'
    assert of_mask(tmp_path, np.dstack([MASK, 0 * MASK, block(OTHER)]), "#FF0000") == OTHER
    assert "by pixel value" in of_mask(tmp_path, values, "liver")


def test_one_bad_region_leaves_the_others(tmp_path):
    missing, box = boxes_of(tmp_path, [Region(mask="gone.png"), Region(corners=BOX)], WIDTH, HEIGHT)
    assert "gone.png is missing" in missing
    assert box.w == 40 / WIDTH


def test_supplied_boxes_are_scaled_and_clipped(tmp_path):
    assert corners_of(tmp_path, corners=(40, 20, 120, 100), frame=(2 * WIDTH, 2 * HEIGHT)) == BOX
    assert corners_of(tmp_path, corners=(-4, 60, 50, 100)) == (0, 60, 50, HEIGHT)
    assert "outside" in corners_of(tmp_path, corners=(120, 10, 200, 50))
    assert "no area" in corners_of(tmp_path, corners=(60, 10, 20, 50))
    assert "no area" in corners_of(tmp_path, corners=(0.1, 0.2, 0.5, 0.6))
    assert "0 x 0" in corners_of(tmp_path, corners=BOX, frame=(0, 0))


@pytest.mark.parametrize(
    "mask", [MASK, MASK > 0, MASK.astype(">f4") / 255, np.asfortranarray(MASK, np.int64), MASK[..., None]]
)
def test_a_pickled_mask_is_read(tmp_path, mask):
    content = {
        "image": MASK,
        "size": np.float32(2),
        "notes": [1, None],
        "structures": {"vein": 0 * MASK, "liver": mask},
    }
    assert pickled(tmp_path, content) == BOX


def test_a_pickle_from_numpy_1_is_read(tmp_path):
    def as_numpy_1(data):
        assert b"numpy._core" in data
        return data.replace(b"numpy._core", b"numpy.core")

    assert pickled(tmp_path, {"structures": {"liver": MASK}}, as_numpy_1, protocol=3) == BOX


def test_a_pickle_that_would_run_code_is_refused_with_a_conversion(tmp_path):
    class Writes:
        def __reduce__(self):
            return open, (str(tmp_path / "written"), "w")

    refusal = pickled(tmp_path, {"extra": Writes(), "structures": {"liver": MASK}})
    assert "io.open" in refusal
    assert "numpy.savez('masks.npz'" in refusal
    assert not (tmp_path / "written").exists()


@pytest.mark.parametrize(
    "content",
    [
        {"liver": MASK},
        {"structures": {"liver": "text"}},
        {"structures": {"liver": MASK.astype(str)}},
        {(1, 2): 3},
        {"many": list(range(30_000))},
    ],
)
def test_other_pickles_are_refused(tmp_path, content):
    assert "is a pickle that is not read" in pickled(tmp_path, content)


def test_a_damaged_pickle_never_raises(tmp_path):
    random, small = np.random.default_rng(0), np.zeros((3, 4), np.uint8)

    def damaged(data):
        changed = bytearray(data)
        changed[random.integers(len(data))] = random.integers(256)
        return changed

    for _ in range(400):
        assert isinstance(pickled(tmp_path, {"structures": {"liver": small}}, damaged), str)
    assert "not read" in pickled(tmp_path, {"structures": {"liver": MASK}}, lambda data: data[:-500])


def test_plain_arrays_and_archives_are_read(tmp_path):
    np.save(tmp_path / "one.npy", MASK)
    np.savez_compressed(tmp_path / "some.npz", Liver=MASK, vein=block(OTHER))
    np.savez(tmp_path / "objects.npz", liver=np.array({}, object))
    assert corners_of(tmp_path, mask="one.npy") == BOX
    assert corners_of(tmp_path, mask="some.npz", part="liver") == BOX
    assert "which are: Liver, vein" in corners_of(tmp_path, mask="some.npz", part="stomach")
    assert "cannot be read" in corners_of(tmp_path, mask="objects.npz", part="liver")
