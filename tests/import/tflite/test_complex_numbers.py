"""Complex numbers, against LiteRT."""

import numpy as np
import pytest

import treadle
from flatbuffer_models import Model, assert_agree, run

random = np.random.default_rng(0)


@pytest.mark.parametrize("name", ["COMPLEX_ABS", "REAL", "IMAG"])
def test_fourier_transform(name):
    model = Model()
    main = model.main
    x = main.input("float32", (2, 3, 20))
    [spectrum] = main.add("RFFT2D", [x, main.constant([4, 16])], [main.tensor("complex64")])
    [flat] = main.add("RESHAPE", [spectrum, main.constant([8, 9])], [main.tensor("complex64")])
    main.table.outputs = main.add(name, [flat], [main.tensor("float32")])
    model.check([random.standard_normal((2, 3, 20), np.float32)])


def on_spectra(name, operands, options=None, dtype="complex64", **fields):
    """A model and its inputs. Each None among the operands is a spectrum of shape [2, 4, 5]."""
    model, feed = Model(), []
    main = model.main

    def spectrum():
        feed.append(random.standard_normal((2, 4, 8), np.float32))
        inputs = [main.input("float32", (2, 4, 8)), main.constant([4, 8])]
        return main.add("RFFT2D", inputs, [main.tensor("complex64")])[0]

    inputs = [spectrum() if x is None else main.constant(x) for x in operands]
    main.table.outputs = main.add(name, inputs, [main.tensor(dtype)], options, **fields)
    return model, feed


@pytest.mark.parametrize("dtype", ["float32", "int32", "bool", "complex64"])
def test_a_cast_takes_the_real_part(dtype):
    model, feed = on_spectra("CAST", [None], dtype=dtype)
    model.check(feed)


def test_a_cast_to_complex_numbers():
    model, feed = on_spectra("CAST", [np.float32([[1, -2.5, 3]])])
    model.check(feed)


def test_products():
    model, feed = on_spectra("MUL", [None, None], "Mul")
    model.check(feed)


@pytest.mark.parametrize("name", ["RANK", "SHAPE"])
def test_the_axis_of_the_parts_is_hidden(name):
    options = {"options": "Shape", "outType": 2} if name == "SHAPE" else {}
    model, feed = on_spectra(name, [None], dtype="int32", **options)
    model.check(feed)


@pytest.mark.parametrize(
    ("name", "operands", "options", "definition"),
    [
        ("CONCATENATION", [None, None], {"axis": -1}, lambda *x: np.concatenate(x, -1)),
        ("GATHER", [None, [4, 0]], {"axis": -1}, lambda x: x[..., [4, 0]]),
        ("PACK", [None, None], {"axis": -1}, lambda *x: np.stack(x, -1)),
        ("SUB", [None, None], {}, np.subtract),
    ],
)
def test_what_litert_has_no_kernel_for_follows_its_definition(name, operands, options, definition):
    model, feed = on_spectra(name, operands, name.title(), **options)
    [got] = run(treadle.Session(model.content(), backends=["cpu"]), feed)
    assert_agree(got, np.complex64(definition(*map(np.fft.rfft2, feed))), 0)


def test_an_input_with_a_free_axis_has_the_axis_of_the_parts_too():
    model = Model()
    main = model.main
    x = main.input("complex64", (1, 3))
    main.table.tensors[x].shapeSignature = [-1, 3]
    main.table.outputs = main.add("IMAG", [x], [main.tensor("float32")])
    parts = random.standard_normal((4, 3, 2), np.float32)
    [got] = run(treadle.Session(model.content(), backends=["cpu"]), [parts])
    assert_agree(got, parts[..., 1], 0)


def test_other_operators_refuse_them():
    model, _ = on_spectra("EXP", [None])
    with pytest.raises(treadle.Error, match=r"EXP .*complex numbers are not supported"):
        treadle.Session(model.content())
