from pathlib import Path

import numpy as np
import onnxruntime
import rapidocr

from sonoforge.tasks.models.weights.denormals import without_denormals
from tests.video.makers import BLUE, page


def test_the_detector_loses_its_denormal_weights_and_finds_the_same():
    model = next(Path(rapidocr.__file__).parent.glob("models/*_det_*.onnx")).read_bytes()
    flushed = without_denormals(model)
    assert len(flushed) == len(model)
    assert flushed.count(0) > model.count(0) + 100_000
    picture = page(BLUE, "Spleen", size=(128, 64)).transpose(2, 0, 1)[None].astype(np.float32) / 127.5 - 1
    before, after = (
        onnxruntime.InferenceSession(each).run(None, {"x": picture})[0] for each in (model, flushed)
    )
    assert before.max() > 0.9
    np.testing.assert_allclose(after, before, atol=1e-6)
