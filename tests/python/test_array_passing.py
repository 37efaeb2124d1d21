"""How NumPy arrays go into a session and come out of it."""

import gc
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from onnx import helper

import treadle

MATRIX = np.arange(12, dtype=np.float32).reshape(3, 4)


def transposer(dtype, rank):
    """A session that reverses the axes of `x`."""
    element_type = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    x, y = (helper.make_tensor_value_info(name, element_type, [None] * rank) for name in "xy")
    graph = helper.make_graph([helper.make_node("Transpose", ["x"], ["y"])], "g", [x], [y])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)])
    return treadle.Session(model.SerializeToString())


@pytest.mark.parametrize("code", "?bhilqBHILQefd")
def test_every_type(code):
    array = MATRIX.astype(code)
    session = transposer(code, 2)
    assert session.inputs[0].dtype == array.dtype
    assert_array_equal(session.run({"x": array})["y"], array.T, strict=True)


@pytest.mark.parametrize(
    "array",
    [
        pytest.param(np.array(2.5, np.float32), id="0-d"),
        pytest.param(np.array(2.5, ">f4"), id="0-d byte-swapped"),
        pytest.param(np.float32(2.5), id="scalar"),
        pytest.param(MATRIX[:0], id="empty"),
        pytest.param(MATRIX[:, 4:], id="empty slice"),
        pytest.param(MATRIX[::2, ::-1], id="strided"),
        pytest.param(MATRIX[:1].T, id="column"),
        pytest.param(np.asfortranarray(MATRIX), id="column-major"),
        pytest.param(np.broadcast_to(MATRIX[0], (3, 4)), id="broadcast"),
        pytest.param(np.frombuffer(MATRIX.tobytes(), np.float32), id="read-only"),
        pytest.param(np.frombuffer(b"-" + MATRIX.tobytes(), np.float32, offset=1), id="misaligned"),
        pytest.param(MATRIX.astype(">f4"), id="byte-swapped"),
        pytest.param(memoryview(MATRIX), id="buffer"),
    ],
)
def test_any_memory_layout(array):
    expected = np.array(array, np.float32).T
    output = transposer(np.float32, expected.ndim).run({"x": array})["y"]
    assert_array_equal(output, expected, strict=True)


@pytest.mark.parametrize("stored", [255, [[255, 0], [1, 2]], []])
def test_any_byte_but_zero_is_true(stored):
    array = np.array(stored, np.uint8).T.view(bool)
    output = transposer(bool, array.ndim).run({"x": array})["y"]
    assert_array_equal(output.view(np.uint8), np.minimum(stored, 1))


def test_numpy_copies_neither_input_nor_output():
    session, array = transposer(np.float32, 2), np.ones((1000, 1000), np.float32)
    array.flags.writeable = False
    tracemalloc.start()
    session.run({"x": array})
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < array.nbytes / 10


def test_an_output_belongs_to_the_caller():
    session, array = transposer(np.float32, 1), MATRIX.flatten()
    first = session.run({"x": array})["y"]
    session.run({"x": -array})
    array[:] = 0
    del session
    gc.collect()
    first += 1
    assert_array_equal(first, MATRIX.flatten() + 1)


@pytest.mark.parametrize(
    ("value", "words"),
    [
        (MATRIX.astype(np.float64), ["'x'", "float32", "float64"]),
        (MATRIX.astype(np.complex64), ["'x'", "float32", "complex64"]),
        (MATRIX.astype(str), ["'x'", "float32"]),
        (MATRIX[None], ["'x'", "[1, 3, 4]"]),
        (None, ["'x'", "float32"]),
        ([[1], [2, 3]], ["'x'", "not an array"]),
    ],
)
def test_a_wrong_array_is_explained(value, words):
    with pytest.raises(treadle.Error) as raised:
        transposer(np.float32, 2).run({"x": value})
    assert all(word in str(raised.value) for word in words), raised.value


class Lender:
    """Offers an array by DLPack alone, as other frameworks' tensors do."""

    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


each_protocol = pytest.mark.parametrize("lend", [Lender, memoryview, np.ctypeslib.as_ctypes])


@each_protocol
def test_foreign_memory_is_read_in_place(lend):
    session, array = transposer(np.float32, 2), np.arange(1e6, dtype=np.float32).reshape(-1, 500)
    tracemalloc.start()
    output = session.run({"x": lend(array)})["y"]
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < array.nbytes / 10
    assert_array_equal(output, array.T)


@each_protocol
def test_foreign_memory_can_be_bound(lend):
    execution = transposer(np.float32, 2).execution()
    given, result = np.zeros_like(MATRIX), np.zeros((4, 3), np.float32)
    execution.bind("x", lend(given))
    execution.bind("y", lend(result))
    given[:] = MATRIX
    execution.run()
    assert_array_equal(result, MATRIX.T)
