import pytest


@pytest.mark.parametrize(
    ("text", "moves"),
    [
        ("Turning up the gain", [("gain", "more")]),
        ("bring the gain back down", [("gain", "less")]),
        ("slide the lower time gain controls up", [("depth_gain", "more")]),
        ("reduce the depth and increase the gain", [("depth", "less"), ("gain", "more")]),
        ("sweep through the liver with colour Doppler", [("sweep", None), ("colour", None)]),
        ("switch colour Doppler off", [("colour", "off")]),
        ("switch to a linear probe", [("change_probe", None)]),
        ("zoom in", [("zoom_in", "less")]),
        ("rotate from transverse to sagittal", [("rotate", "long_axis")]),
        ("slide laterally", [("slide", "lateral")]),
        ("slide along the lateral edge", [("slide", None)]),
        ("scan back and forth", [("sweep", None)]),
        ("return to transverse", [("rotate", "short_axis")]),
        ("focus on the wall, then lower the focus", [("focus", None), ("look", None)]),
        ("watch lung sliding under a bright line", [("look", None)]),
    ],
)
def test_moves(kit, text, moves):
    assert [(move.manoeuvre, move.direction) for move in kit.tagger.tags(text).moves] == moves


@pytest.mark.parametrize(
    ("text", "actions"),
    [
        ("Rotate to measure the length and freeze it", ["rotate"]),
        ("Rotate to see the length, then freeze", ["rotate", "freeze"]),
        ("Switch to M-mode to measure the rate", ["m_mode"]),
        ("Asking for a deep breath before sweeping", ["breathe_in"]),
        ("End-to-end caliper placement", ["measure"]),
        ("To capture the upper border", []),
    ],
)
def test_a_goal_is_no_action(kit, text, actions):
    assert [move.manoeuvre for move in kit.tagger.actions(text)] == actions


def test_anatomy_is_found_by_any_synonym(kit):
    tags = kit.tagger.tags("tilt", "to see the CBD beside the porta hepatis, along a line")
    assert (tags.organs, tags.targets) == (("gallbladder", "liver"), ("bile duct", "portal vein"))
