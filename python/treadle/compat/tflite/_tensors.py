"""The dicts in which an Interpreter describes its tensors."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import numpy.typing as npt

from treadle import Error
from treadle._model import Model
from treadle.compat._errors import ArgumentError


def tensor_details(
    index: int,
    name: str,
    dtype: npt.DTypeLike,
    shape: Sequence[int],
    signature: Sequence[int],
    scales: Sequence[float],
    zero_points: Sequence[float],
    quantized_axis: int = 0,
) -> dict[str, Any]:
    has_one_scale = len(scales) == 1
    return {
        "name": name,
        "index": index,
        "shape": np.array(shape, np.int32),
        "shape_signature": np.array(signature, np.int32),
        "dtype": np.dtype(dtype).type,
        "quantization": (scales[0], int(zero_points[0])) if has_one_scale else (0.0, 0),
        "quantization_parameters": {
            "scales": np.array(scales, np.float32),
            "zero_points": np.array(zero_points, np.int32),
            "quantized_dimension": quantized_axis,
            "block_size": 0,
        },
        "sparsity_parameters": {},
    }


def list_tensors(model: Model, subgraph: int) -> list[dict[str, Any]]:
    """The details of all of a subgraph's tensors, as its file stores them."""
    try:
        return [tensor_details(*row) for row in model.native.tflite_tensors(subgraph)]
    except (Error, TypeError) as error:
        raise ArgumentError(f"cannot list the tensors of subgraph {subgraph}: {error}") from error
