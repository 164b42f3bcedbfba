"""Each narrated manoeuvre shows in the pixels."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

from tools.sample_lessons import liver, neck
from tools.sample_lessons.scanner import ScannerState, scan

WIDTH, HEIGHT = SIZE = (250, 200)
MIDDLE = WIDTH // 2
NECK_PX_PER_MM = HEIGHT / 36
ARTERY_ROW = round(neck.ARTERY_DEPTH * NECK_PX_PER_MM)


def before_and_after(subject, manoeuvre):
    exam = subject.EXAMINATION
    return [scan(exam, exam.manoeuvres[manoeuvre](progress), 0, SIZE).astype(float) for progress in (0, 1)]


def smooth(picture):
    return ndimage.gaussian_filter(picture[..., 0], 1.5)


def lumen(picture, row, column):
    """The dark region around a pixel; empty if that pixel is not dark."""
    regions, _ = ndimage.label(smooth(picture) < 25)
    return (regions > 0) & (regions == regions[round(row), round(column)])


def test_sliding_brings_the_artery_to_the_centre():
    before, after = before_and_after(neck, "slide")
    assert not lumen(before, ARTERY_ROW, MIDDLE).any()
    assert ndimage.center_of_mass(lumen(after, ARTERY_ROW, MIDDLE))[1] == pytest.approx(MIDDLE, abs=3)


def test_pressure_collapses_the_vein_but_not_the_artery():
    before, after = before_and_after(neck, "press")
    artery_column = round(MIDDLE + 8 * NECK_PX_PER_MM)
    vein_columns = slice(MIDDLE - 45, MIDDLE + 15)
    vein_before, vein_after = ((smooth(p)[55:110, vein_columns] < 25).sum() for p in (before, after))
    artery_before, artery_after = (lumen(p, ARTERY_ROW - 7, artery_column).sum() for p in (before, after))
    assert vein_after < 0.1 * vein_before
    assert artery_after == pytest.approx(artery_before, rel=0.2)
    assert artery_before > 500


def test_rotating_turns_the_artery_from_a_circle_into_a_band():
    before, after = (lumen(p, ARTERY_ROW, MIDDLE) for p in before_and_after(neck, "rotate"))
    assert before.any(axis=0).sum() == pytest.approx(before.any(axis=1).sum(), rel=0.2)
    assert after.any(axis=0).all()


def test_doppler_colours_the_artery_and_not_the_tissue():
    before, after = before_and_after(neck, "doppler")
    red = after[..., 0] - after[..., 2] > 60
    artery = ndimage.binary_dilation(lumen(before, ARTERY_ROW, MIDDLE), iterations=4)
    assert np.ptp(before, axis=2).max() == 0
    assert red.sum() > 0.4 * artery.sum()
    assert artery[red].mean() > 0.98


def test_gain_brightens_the_liver():
    before, after = (p[50:150, 90:160].mean() for p in before_and_after(liver, "gain"))
    assert before < 40
    assert after > 90


def test_depth_brings_the_diaphragm_into_view():
    def crossed_by_a_bright_line(picture):
        liver_level = np.median(picture[50:120, 95:155, 0])
        return (picture[160:, 120:160, 0].max(axis=0) > 2 * liver_level).mean()

    before, after = map(crossed_by_a_bright_line, before_and_after(liver, "depth"))
    assert before < 0.2
    assert after > 0.8


def test_tilting_clears_the_rib_shadow():
    before, after = ((smooth(p)[50:130, 95:155] < 25).mean() for p in before_and_after(liver, "tilt"))
    assert before > 0.3
    assert after < 0.05


def test_zoom_enlarges_the_cyst_which_brightens_what_lies_behind_it():
    before, after = before_and_after(liver, "zoom")
    small, large = lumen(before, 75, MIDDLE + 15), lumen(after, HEIGHT / 2 - 7, MIDDLE + 4)
    assert 0 < 9 * small.sum() < large.sum() < 0.1 * large.size
    assert after[140:, 120:160].mean() > after[140:, 40:80].mean() + 10


def test_speckle_follows_a_slide_and_decorrelates_out_of_plane():
    def thyroid(view, shift=0):
        return scan(neck.EXAMINATION, view, 0, SIZE)[90:120, 110 - shift : 150 - shift, 0].ravel()

    view = ScannerState(depth=36, x=14)
    slid = thyroid(replace(view, x=14 + 10 / NECK_PX_PER_MM), shift=10)
    assert np.corrcoef(thyroid(view), slid)[0, 1] > 0.9
    assert np.corrcoef(thyroid(view), thyroid(replace(view, y=1.8)))[0, 1] < 0.3
