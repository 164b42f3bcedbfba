"""Zeroes the weights of an ONNX model that are too small to matter.

Many processors take a hundred times as long over a denormal number. onnxruntime's own switch for that
holds only in some threads, and changes arithmetic for all else that runs in them.
The file is walked by hand because the onnx package takes over half a second to import.
"""

from collections.abc import Iterator

import numpy as np

# Products of these are denormal too. They are lost in any sum, since a float has seven digits.
_NEGLIGIBLE = 1e-20
# Field numbers and a type of onnx.proto.
_GRAPH, _INITIALIZER, _DATA_TYPE, _RAW_DATA = 7, 5, 2, 9
_FLOAT = 1
# Protobuf's wire types.
_NUMBER, _BYTES = 0, 2
_FIXED_SIZES = {1: 8, 5: 4}


def without_denormals(model: bytes) -> bytes:
    data = memoryview(bytearray(model))
    for graph in _parts(data, _GRAPH):
        for tensor in _parts(graph, _INITIALIZER):
            if any(kind[0] == _FLOAT for kind in _parts(tensor, _DATA_TYPE)):
                for raw in _parts(tensor, _RAW_DATA):
                    weights = np.frombuffer(raw, "<f4")
                    weights[np.abs(weights) < _NEGLIGIBLE] = 0
    return bytes(data)


def _parts(message: memoryview, field: int) -> Iterator[memoryview]:
    """The bytes of each value that a protobuf message has for this field."""
    end = 0
    while end < len(message):
        tag, start = _varint(message, end)
        if tag & 7 == _NUMBER:
            _, end = _varint(message, start)
        elif tag & 7 == _BYTES:
            length, start = _varint(message, start)
            end = start + length
        else:
            end = start + _FIXED_SIZES[tag & 7]
        if tag >> 3 == field:
            yield message[start:end]


def _varint(data: memoryview, start: int) -> tuple[int, int]:
    """The number that begins at `start`, and where it ends."""
    end = next(at for at in range(start, len(data)) if data[at] < 128) + 1
    return sum((byte & 127) << 7 * place for place, byte in enumerate(data[start:end])), end
