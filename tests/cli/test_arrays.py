"""Reading .npy and .npz files and writing .npz, with NumPy as the oracle."""

import io
import os
import stat
import subprocess
import zipfile

import numpy as np
import pytest
from numpy.testing import assert_array_equal

ARRAY = np.arange(24, dtype=np.float32).reshape(2, 3, 4) / 8
DECLARED = "float[2,3,4]"
ONNX_NAMES = {"float32": "float", "float64": "double"}
DTYPES = ["float16", "float32", "float64", "bool"]
DTYPES += [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]


def npy_bytes(array, version=None):
    stream = io.BytesIO()
    np.lib.format.write_array(stream, array, version)
    return stream.getvalue()


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("order", "<>")
def test_every_type_in_either_byte_order(received, save, dtype, order):
    array = np.array([0, 1, 100, 2**62 + 1 if dtype.endswith("int64") else 7]).astype(dtype)
    file = save(array.astype(array.dtype.newbyteorder(order)))
    assert_array_equal(received(f"{ONNX_NAMES.get(dtype, dtype)}[4]", file), array, strict=True)


@pytest.mark.parametrize(("declared", "shape"), [("float", ()), ("float[N,3]", (0, 3))])
def test_scalars_and_empty_arrays(received, save, declared, shape):
    array = np.full(shape, 2.5, np.float32)
    assert_array_equal(received(declared, save(array)), array, strict=True)


@pytest.mark.parametrize(
    "contents",
    [
        npy_bytes(np.asfortranarray(ARRAY)),
        npy_bytes(np.asfortranarray(ARRAY.astype(">f8"))),
        npy_bytes(ARRAY.astype(np.float16)),
        npy_bytes(ARRAY, (2, 0)),
        npy_bytes(ARRAY, (3, 0)),
    ],
    ids=["fortran", "fortran big-endian float64", "float16", "version 2", "version 3"],
)
def test_other_forms_give_the_same_tensor(received, tmp_path, contents):
    (tmp_path / "x.npy").write_bytes(contents)
    assert_array_equal(received(DECLARED, "x.npy"), ARRAY, strict=True)


@pytest.mark.parametrize("name", ["X.NPY", "no extension", "größe é.png", "lr=0.1,b=2.npy"])
def test_the_name_of_the_file_does_not_matter(received, tmp_path, name):
    (tmp_path / name).write_bytes(npy_bytes(ARRAY))
    assert_array_equal(received(DECLARED, name), ARRAY)
    assert_array_equal(received(DECLARED, f"x={name}"), ARRAY)


def test_every_float16_is_widened_exactly(received, save):
    halves = np.arange(2**16, dtype=np.uint16).view(np.float16)
    assert_array_equal(received("float[N]", save(halves)), halves.astype(np.float32))


def test_float16_is_rounded_to_nearest_even(received, save):
    halves = np.arange(0x7C00, dtype=np.uint16).view(np.float16).astype(np.float64)
    ties = (halves[:-1] + halves[1:]) / 2
    values = np.concatenate([halves, ties, -ties * 1.00001, [np.inf, -np.inf, np.nan]])
    assert_array_equal(received("float16[N]", save(values)), values.astype(np.float16), strict=True)


def test_any_byte_but_zero_is_true(received, save):
    flags = np.uint8([0, 1, 2, 255]).view(bool)
    assert_array_equal(received("uint8[4]", save(flags)), flags.astype(np.uint8))


def test_large_integers_are_printed_exactly(tool, identity, save):
    printed = tool.output("run", identity("int64[1]"), "--input", save([2**62 + 1]))
    assert printed.split()[-1] == str(2**62 + 1)


@pytest.mark.parametrize(
    ("declared", "dtype", "value"),
    [("float[2]", np.float32, 3.4028235e38), ("float16[2]", np.float16, 65519.0)],
)
def test_a_value_may_round_to_the_largest_of_its_type(received, save, declared, dtype, value):
    limits = np.finfo(dtype)
    expected = np.array([limits.min, limits.max], dtype)
    assert_array_equal(received(declared, save([-value, value])), expected, strict=True)


def test_integers_take_the_width_of_the_input(received, save):
    assert_array_equal(received("int32[2]", save([-5, 9])), np.int32([-5, 9]), strict=True)


@pytest.mark.parametrize(
    ("declared", "array", "message"),
    [
        ("uint8[1]", [256], "256 cannot be converted to uint8"),
        ("uint8[1]", [-1], "-1 cannot be converted to uint8"),
        ("uint64[1]", [2**53 + 1], "cannot be converted to uint64"),
        ("float16[1]", [65520.0], "cannot be converted to float16"),
        ("float[1]", [3.4028236e38], "cannot be converted to float32"),
        ("float[1]", np.uint8([3]), "holds uint8, which does not suit input 'x' (float32 [1])"),
        ("int64[1]", [0.5], "holds float64, which does not suit input 'x' (int64 [1])"),
        ("float[1]", np.complex64([1]), "holds '<c8'"),
        ("float[1]", ["text"], "holds '<U4'"),
        ("float[1]", np.zeros(1, [("a", "f4")]), "holds 'records'"),
    ],
)
def test_values_are_never_changed_in_silence(tool, identity, save, declared, array, message):
    assert message in tool.error("run", identity(declared), "--input", save(array))


@pytest.mark.parametrize("savez", [np.savez, np.savez_compressed])
@pytest.mark.parametrize("zip64", [False, True])
def test_archives(received, tmp_path, monkeypatch, savez, zip64):
    array = np.random.default_rng(0).random((300, 400), np.float32)
    with monkeypatch.context() as patch:
        if zip64:  # Makes zipfile write what it does beyond 4 GB.
            patch.setattr(zipfile, "ZIP64_LIMIT", 8)
        savez(tmp_path / "in.npz", notes=["not a number"], x=array)
    assert (b"PK\6\6" in (tmp_path / "in.npz").read_bytes()) == zip64
    assert_array_equal(received("float[300,400]", "in.npz"), array)


def test_an_archive_of_one_array_needs_no_name(received, tmp_path):
    np.savez(tmp_path / "in.npz", anything=ARRAY)
    assert_array_equal(received(DECLARED, "in.npz"), ARRAY)


@pytest.mark.parametrize("write", [np.save, np.savez, np.savez_compressed])
def test_a_file_that_is_cut_short_is_refused(tool, identity, tmp_path, write):
    stream = io.BytesIO()
    write(stream, ARRAY)
    model = identity(DECLARED)
    for size in range(7, stream.tell(), 13):
        (tmp_path / "cut").write_bytes(stream.getvalue()[:size])
        assert "cut short" in tool.error("run", model, "--input", "cut")


def test_a_huge_shape_in_a_small_file_is_refused(tool, identity, tmp_path):
    with (tmp_path / "x.npy").open("wb") as file:
        header = {"descr": "<f4", "fortran_order": False, "shape": (2**40, 2**40)}
        np.lib.format.write_array_header_1_0(file, header)
    assert "cut short" in tool.error("run", identity("float[N,M]"), "--input", "x.npy")


def test_a_damaged_archive_is_refused(tool, identity, tmp_path):
    path = tmp_path / "in.npz"
    np.savez(path, x=ARRAY)
    path.write_bytes(path.read_bytes().replace(ARRAY.tobytes(), (-ARRAY).tobytes()))
    assert "x.npy in the archive is damaged" in tool.error(
        "run", identity(DECLARED), "--input", path
    )


def test_an_archive_of_something_else_is_refused(tool, identity, tmp_path):
    with zipfile.ZipFile(tmp_path / "x.pt", "w") as archive:
        archive.writestr("x/data.pkl", "pickle")
    assert "without NumPy arrays" in tool.error("run", identity(DECLARED), "--input", "x.pt")


def test_input_from_a_pipe(tool, identity, save):
    with subprocess.Popen(["cat", save(np.float32([1.5]))], stdout=subprocess.PIPE) as cat:
        result = tool.run("run", identity("float[1]"), "--input", "/dev/stdin", stdin=cat.stdout)
    assert result.stdout.split() == ["y", "float32", "[1]", "1.5"]


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tool, identity, save, tmp_path):
    arguments = [identity("float[N]"), "--input", save(np.zeros(10**5, np.float32))]
    np.savez(tmp_path / "out.npz", old=ARRAY)
    before = set(tmp_path.iterdir())
    limited = ["bash", "-c", 'trap "" XFSZ; ulimit -f 100; exec treadle run "$@"', "-"]
    command = [*limited, *arguments, "--backends", "reference", "--output", tmp_path / "out.npz"]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 1
    assert "cannot write" in result.stderr
    assert_array_equal(np.load(tmp_path / "out.npz")["old"], ARRAY)
    assert set(tmp_path.iterdir()) == before


def test_an_archive_that_is_written_is_sound_and_has_no_date(tool, write_model, save, tmp_path):
    model = write_model("(float[N] x) => (float[N] y, float[N] z) {y = Neg(x) z = Abs(x)}")
    array = np.arange(50_000, dtype=np.float32)
    tool.output("run", model, save(array), "--output", "out.npz")
    with zipfile.ZipFile(tmp_path / "out.npz") as archive:
        assert archive.testzip() is None
        assert {entry.date_time for entry in archive.infolist()} == {(1980, 1, 1, 0, 0, 0)}
    assert_array_equal(np.load(tmp_path / "out.npz")["z"], array)


def test_names_in_archives_are_utf_8(tool, write_model, tmp_path):
    model = write_model('(float[1] "größe") => (float[1] "/名:0") {"/名:0" = Neg("größe")}')
    np.savez(tmp_path / "in.npz", **{"größe": [1.0], "other": [2.0]})
    tool.output("run", model, "in.npz", "--output", "out.npz")
    assert np.load(tmp_path / "out.npz")["/名:0"] == [-1]


def test_a_file_that_is_replaced_keeps_its_permissions(received, save, tmp_path):
    (tmp_path / "out.npz").touch(0o600)
    assert_array_equal(received(DECLARED, save(ARRAY)), ARRAY)
    assert stat.S_IMODE((tmp_path / "out.npz").stat().st_mode) == 0o600


def test_output_to_a_pipe_does_not_replace_it(tool, identity, save, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with os.fdopen(os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as pipe:
        tool.output("run", identity(DECLARED), "--input", save(ARRAY), "--output", "pipe")
        assert_array_equal(np.load(io.BytesIO(pipe.read()))["y"], ARRAY)
    assert stat.S_ISFIFO((tmp_path / "pipe").stat().st_mode)
