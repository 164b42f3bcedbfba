import pytest

from sonoforge.schemas.errors import InputError
from sonoforge.tasks.video.speech.engine import load_on_device


def without_cublas(device):
    if device == "cuda":
        raise RuntimeError("Library libcublas.so.12 is not found")
    return device


@pytest.mark.parametrize(
    ("asked", "has_gpu", "used"), [("auto", True, "cuda"), ("auto", False, "cpu"), ("cpu", True, "cpu")]
)
def test_the_choice_of_device(asked, has_gpu, used):
    assert load_on_device(asked, has_gpu, lambda device: device) == used


def test_auto_leaves_a_gpu_that_does_not_work_and_says_so(caplog):
    assert load_on_device("auto", True, without_cublas) == "cpu"
    assert "libcublas" in caplog.text


@pytest.mark.parametrize(("has_gpu", "message"), [(True, "libcublas"), (False, "no CUDA GPU")])
def test_cuda_never_falls_back(has_gpu, message):
    with pytest.raises(InputError, match=message):
        load_on_device("cuda", has_gpu, without_cublas)
