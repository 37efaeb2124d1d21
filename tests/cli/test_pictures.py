"""Turning PNG and JPEG files into inputs, with Pillow as the oracle."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import ExifTags, Image, ImageOps

PIXELS = np.random.default_rng(0).integers(0, 256, (30, 40, 3), np.uint8)
PICTURE = Image.fromarray(PIXELS)
SMOOTH = PICTURE.resize((4, 3)).resize((40, 30), Image.Resampling.BICUBIC)
RAW = "uint8[H,W,3]"

# Decoders may round differently in the transform and in the conversion of colours.
JPEG_TOLERANCE = 3


@pytest.fixture
def png(tmp_path):
    PICTURE.save(tmp_path / "picture.png")
    return tmp_path / "picture.png"


def resized(height, width):
    """Pillow's bilinear resize, in floating point."""
    planes = [plane.convert("F") for plane in PICTURE.split()]
    return np.dstack([plane.resize((width, height), Image.Resampling.BILINEAR) for plane in planes])


@pytest.mark.parametrize(
    ("declared", "expected"),
    [
        ("float[1,3,30,40]", PIXELS.transpose(2, 0, 1)[None]),
        ("float[1,30,40,3]", PIXELS[None]),
        ("float[3,30,40]", PIXELS.transpose(2, 0, 1)),
        ("float[N,C,H,W]", PIXELS.transpose(2, 0, 1)[None]),
        ("float[N,H,W,3]", PIXELS[None]),
        ("float16[1,30,40,3]", PIXELS[None]),
        ("float[1,1,30,40]", np.array(PICTURE.convert("F"))[None, None]),
        ("float[N,30,40,1]", np.array(PICTURE.convert("F"))[None, ..., None]),
    ],
)
def test_the_layout_follows_the_input(received, png, declared, expected):
    tensor = received(declared, png)
    assert tensor.shape == expected.shape
    assert_allclose(tensor, expected / 255, atol=np.finfo(tensor.dtype).eps * 2)


@pytest.mark.parametrize(
    ("sizes", "height", "width"),
    [("7,11", 7, 11), ("64,97", 64, 97), ("50,2", 50, 2), ("15,W", 15, 20), ("H,10", 8, 10)],
)
def test_resizing_matches_pillow(received, png, sizes, height, width):
    tensor = received(f"float[1,{sizes},3]", png, "--scale", "1")
    assert_allclose(tensor[0], resized(height, width), atol=1e-3)


def test_an_integer_input_gets_rounded_pixels(received, png):
    assert_allclose(received("uint8[7,11,3]", png), resized(7, 11), atol=0.501)


def test_mean_and_std_apply_in_the_models_channel_order(received, png):
    flags = ["--bgr", "--scale", "0.5", "--mean", "-1,20,30", "--std", "2,4,8"]
    expected = (PIXELS[..., ::-1] * 0.5 - [-1, 20, 30]) / [2, 4, 8]
    assert_allclose(received("float[30,40,3]", png, *flags), expected)


def test_one_mean_serves_all_channels(received, png):
    assert_array_equal(received("int8[H,W,3]", png, "--mean", "128"), PIXELS.astype(int) - 128)


@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "RGB", "RGBA"])
def test_kinds_of_png(received, tmp_path, mode):
    picture = PICTURE.convert(mode)
    if mode.endswith("A"):
        picture.putalpha(100)
    picture.save(tmp_path / "PHOTO.JPG", "PNG")
    assert_array_equal(received(RAW, "PHOTO.JPG"), picture.convert("RGB"))


def test_sixteen_bits_keep_their_precision(received, tmp_path):
    samples = np.random.default_rng(0).integers(0, 2**16, (5, 6), np.uint16)
    Image.fromarray(samples).save(tmp_path / "deep.png")
    assert_allclose(received("float[1,5,6]", "deep.png")[0], samples / 65535, atol=1e-6)


@pytest.mark.parametrize("mode", ["L", "RGB", "CMYK"])
@pytest.mark.parametrize("progressive", [False, True])
def test_kinds_of_jpeg(received, tmp_path, mode, progressive):
    SMOOTH.convert(mode).save(tmp_path / "photo", "JPEG", progressive=progressive)
    with Image.open(tmp_path / "photo") as expected:
        pixels = np.array(expected.convert("RGB"), int)
    assert_allclose(received(RAW, "photo"), pixels, atol=JPEG_TOLERANCE)


@pytest.mark.parametrize("orientation", range(10))
@pytest.mark.parametrize(("name", "byte_order"), [("photo.jpg", "<"), ("photo.png", ">")])
def test_exif_orientation(received, tmp_path, orientation, name, byte_order):
    exif = Image.Exif()
    exif.endian = byte_order
    exif[ExifTags.Base.Make] = "a camera"
    exif[ExifTags.Base.Orientation] = orientation
    SMOOTH.save(tmp_path / name, exif=exif)
    with Image.open(tmp_path / name) as stored:
        upright = np.array(ImageOps.exif_transpose(stored), int)
    assert_allclose(received(RAW, name), upright, atol=JPEG_TOLERANCE)


def test_damaged_exif_is_ignored(received, tmp_path):
    PICTURE.save(tmp_path / "photo.png", exif=b"MM\0*\xff\xff\xff\xff")
    assert_array_equal(received(RAW, "photo.png"), PIXELS)


@pytest.mark.parametrize("name", ["photo.png", "photo.jpg"])
@pytest.mark.parametrize("share", [0.01, 0.5, 0.9])
def test_a_picture_that_is_cut_short_is_refused(tool, identity, tmp_path, name, share):
    path = tmp_path / name
    PICTURE.save(path)
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * share)])
    assert f"{name}: the picture is cut short" in tool.error("run", identity(RAW), "--input", name)


@pytest.mark.parametrize(
    ("declared", "flags", "message"),
    [
        ("float[1,784]", [], "input 'x' (float32 [1, 784]) is not one picture"),
        ("float[1,5,8,8]", [], "is not one picture with 1 or 3 channels"),
        ("float[4,3,8,8]", [], "is not one picture"),
        (f"float[1,3,1,{2**62}]", [], "would be too large"),
        (f"float[1,3,H,{2**63 - 1}]", [], "would be too large"),
        ("float[1,3,8,8]", ["--mean", "0,5"], "--mean has 2 values, but the input has 3"),
        ("int8[1,3,H,W]", [], "cannot be converted to int8"),
    ],
)
def test_a_picture_that_cannot_fit_is_refused(tool, identity, png, declared, flags, message):
    assert message in tool.error("run", identity(declared), "--input", png, *flags)
