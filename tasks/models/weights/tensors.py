"""Reads safetensors files one tensor at a time. The safetensors package cannot give bfloat16 to NumPy."""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from sonoforge.schemas.errors import InputError

Tensor = NDArray[np.float32]


def read_tensors(folder: Path) -> Iterator[tuple[str, Tensor]]:
    """Every tensor of every shard in the folder, as float32."""
    shards = sorted(folder.glob("model*.safetensors"))
    if not shards:
        raise InputError(f"{folder} holds no model*.safetensors file. Choose a model that has them.")
    for shard in shards:
        mapped = np.memmap(shard, dtype=np.uint8, mode="r")
        body = 8 + int.from_bytes(mapped[:8].tobytes(), "little")
        for name, entry in json.loads(mapped[8:body].tobytes()).items():
            if name != "__metadata__":
                first, last = entry["data_offsets"]
                raw = np.asarray(mapped[body + first : body + last])
                yield name, _widen(raw, entry["dtype"], shard).reshape(entry["shape"])


def _widen(raw: NDArray[np.uint8], dtype: str, shard: Path) -> Tensor:
    if dtype == "BF16":
        # bfloat16 is the upper half of a float32.
        return np.asarray(np.left_shift(raw.view("<u2"), 16, dtype=np.uint32).view(np.float32))
    if dtype in ("F16", "F32"):
        return raw.view("<f2" if dtype == "F16" else "<f4").astype(np.float32)
    raise InputError(
        f"{shard} holds {dtype} tensors. Choose the model's unquantised weights, or a GGUF file."
    )
