from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sonoforge.schemas.errors import InputError
from sonoforge.tasks.video.splits import VideoNames, VideoRegistry, assign_splits
from sonoforge.warehouse.project import Project

SHARES = {"dev": 0.2, "test": 0.8}


def videos(**sizes):
    return {f"{name}{number}": name for name, size in sizes.items() for number in range(size)}


def test_few_videos_give_only_test():
    assert set(assign_splits(videos(a=4), {}, SHARES, 0).values()) == {"test"}


def test_splits_are_stratified_by_category():
    categories = videos(a=20, b=10, c=1)
    splits = assign_splits(categories, {}, SHARES, 0)
    assert Counter(categories[video] for video in splits if splits[video] == "dev") == {"a": 4, "b": 2}


@given(st.lists(st.sampled_from("abc"), max_size=60), st.integers(0, 9))
def test_videos_added_one_by_one_keep_their_split_and_the_shares(order, seed):
    categories, splits = {}, {}
    for number, category in enumerate(order):
        categories[str(number)] = category
        before, splits = splits, assign_splits(categories, splits, SHARES, seed)
        assert before.items() <= splits.items()
    assert len(order) / 5 - 3 <= Counter(splits.values())["dev"] <= len(order) / 5


def test_a_moved_or_re_edited_video_keeps_its_id(project):
    opened = Project.open(project)
    first = VideoRegistry(opened).register([VideoNames(("sha256:a", "old.mp4"), "abdominal")])
    moved = VideoRegistry(opened).register([VideoNames(("sha256:a", "=new, é.mp4"), "abdominal")])
    edited = VideoRegistry(opened).register([VideoNames(("sha256:b", "=new, é.mp4"), "abdominal")])
    other = VideoRegistry(opened).register([VideoNames(("sha256:c", "other.mp4"), "abdominal")])
    assert first == moved == edited != other


def test_a_new_video_under_a_renamed_ones_old_name_is_new(project):
    opened = Project.open(project)
    [old] = VideoRegistry(opened).register([VideoNames(("sha256:a", "lesson.mp4"), "abdominal")])
    now = [
        VideoNames(("sha256:b", "lesson.mp4"), "abdominal"),
        VideoNames(("sha256:a", "liver.mp4"), "abdominal"),
    ]
    new, renamed = VideoRegistry(opened).register(now)
    assert renamed == old != new


def test_a_video_in_two_splits_is_refused(project):
    (project / "splits.csv").write_text("video_id;split;category;alias\nv1;dev;a;x\nv1;test;a;y\n")
    with pytest.raises(InputError, match=r"splits\.csv line 3.*one split"):
        VideoRegistry(Project.open(project)).register([])


def test_a_read_only_registry_assigns_as_a_build_would_and_writes_nothing(project):
    videos = [VideoNames((f"sha256:{n}", f"{n}.mp4"), "abdominal") for n in range(5)]
    tried = VideoRegistry(Project.open(project), is_read_only=True).register(videos)
    assert not (project / "splits.csv").exists()
    assert VideoRegistry(Project.open(project)).register(videos) == tried
    assert (project / "splits.csv").exists()
