import os
import subprocess
import sys

import pytest

READ_A_PICTURE = """
import numpy
from sonoforge.tasks.media.text.ocr import outline_lines
outline_lines(numpy.zeros((64, 64, 3), numpy.uint8))
from huggingface_hub.constants import HF_HUB_DISABLE_TELEMETRY
assert HF_HUB_DISABLE_TELEMETRY
"""


@pytest.mark.slow
def test_running_a_model_leaves_no_device_id_or_queue_of_events(tmp_path):
    # Nothing is inherited, since ONNX Runtime also keeps quiet where it finds the variables of a CI service.
    environment = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path)}
    subprocess.run([sys.executable, "-c", READ_A_PICTURE], env=environment, check=True)
    assert list(tmp_path.rglob("*onnxruntime*")) == []
