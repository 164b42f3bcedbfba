"""Reads a model's safetensors files."""

from collections.abc import Iterator
from pathlib import Path

import ml_dtypes  # noqa: F401  (Importing it teaches NumPy the type bfloat16.)
import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open

from sonoforge.schemas.errors import InputError

Tensor = NDArray[np.float32]


def read_tensors(folder: Path) -> Iterator[tuple[str, Tensor]]:
    """Every tensor of every shard in the folder, as float32. Only one is in memory at a time."""
    shards = sorted(folder.glob("model*.safetensors"))
    if not shards:
        raise InputError(f"{folder} holds no model*.safetensors file. Choose a model that has them.")
    for shard in shards:
        with safe_open(shard, "numpy") as file:
            for name in file.offset_keys():
                if (dtype := file.get_slice(name).get_dtype()) not in ("BF16", "F16", "F32"):
                    fix = "Choose the model's unquantised weights, or a GGUF file."
                    raise InputError(f"{shard} holds {dtype} tensors. {fix}")
                yield name, file.get_tensor(name).astype(np.float32, copy=False)
