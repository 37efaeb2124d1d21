"""Decoding each picture format, with Pillow as the oracle."""

import ctypes.util
import io
import json
import resource
import struct

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import ExifTags, Image, ImageOps

PIXELS = np.random.default_rng(0).integers(0, 256, (30, 41, 3), np.uint8)
PICTURE = Image.fromarray(PIXELS)
SMOOTH = PICTURE.resize((4, 3)).resize((41, 30), Image.Resampling.BICUBIC)
RAW = "uint8[H,W,3]"
FORMATS = ["AVIF", "BMP", "GIF", "JPEG", "PNG", "TIFF", "WEBP"]

# Decoders may round differently in the transform and in the conversion of colours.
LOSSY_TOLERANCE = 3


def encode(picture, kind, **options):
    stream = io.BytesIO()
    picture.save(stream, kind, **options)
    return stream.getvalue()


def decode(contents):
    with Image.open(io.BytesIO(contents)) as picture:
        return np.array(picture.convert("RGB"), int)


def exif_with(orientation, byte_order="<"):
    exif = Image.Exif()
    exif.endian = byte_order
    exif[ExifTags.Base.Make] = "a camera"
    exif[ExifTags.Base.Orientation] = orientation
    return exif


def turned(picture, orientation):
    tagged = picture.copy()
    tagged.info["exif"] = exif_with(orientation).tobytes()
    return np.array(ImageOps.exif_transpose(tagged), int)


@pytest.fixture
def read(received, tmp_path):
    """The pixels that the tool finds in these bytes, under a name that says nothing of them."""

    def pixels(contents, declared=RAW, *flags):
        (tmp_path / "photo").write_bytes(contents)
        return received(declared, "photo", *flags)

    return pixels


@pytest.mark.parametrize(
    ("kind", "mode", "options"),
    [
        *(("PNG", mode, {}) for mode in ("1", "L", "LA", "P", "RGB", "RGBA")),
        ("PNG", "P", {"transparency": 3}),
        *(("BMP", mode, {}) for mode in ("1", "L", "P", "RGB", "RGBA")),
        *(("GIF", "P", {"interlace": interlace, "comment": "x"}) for interlace in (False, True)),
        *(("WEBP", mode, {"lossless": True}) for mode in ("RGB", "RGBA")),
        *(("TIFF", mode, {}) for mode in ("1", "L", "LA", "P", "RGB", "RGBA", "CMYK")),
        ("TIFF", "RGB", {"compression": "tiff_lzw"}),
        ("TIFF", "RGB", {"big_tiff": True}),
        ("TIFF", "1", {"compression": "group4"}),
    ],
)
def test_lossless_kinds(read, kind, mode, options):
    picture = PICTURE.convert(mode)
    if mode.endswith("A"):
        picture.putalpha(100)
    assert_array_equal(read(encode(picture, kind, **options)), picture.convert("RGB"))


@pytest.mark.parametrize(
    ("kind", "mode", "options"),
    [
        *(("JPEG", mode, {}) for mode in ("L", "RGB", "CMYK")),
        *(("JPEG", mode, {"progressive": True}) for mode in ("L", "RGB", "CMYK")),
        *((kind, mode, {}) for kind in ("WEBP", "AVIF") for mode in ("L", "RGB", "RGBA")),
        ("TIFF", "RGB", {"compression": "jpeg"}),
    ],
)
def test_lossy_kinds(read, kind, mode, options):
    picture = SMOOTH.convert(mode)
    if mode == "RGBA":
        picture.putalpha(100)
    contents = encode(picture, kind, **options)
    assert_allclose(read(contents), decode(contents), atol=LOSSY_TOLERANCE)


def bmp(bits, compression, height, table, pixels):
    """Five pixels wide. `table` is the palette or the masks."""
    colors = len(table) // 4 if bits <= 8 else 0
    info = struct.pack("<IiiHHI12xI4x", 40, 5, height, 1, bits, compression, colors) + table
    offset = 14 + len(info)
    return b"BM" + struct.pack("<I4xI", offset + len(pixels), offset) + info + pixels


NOISE = PIXELS.tobytes()


@pytest.mark.parametrize(
    "contents",
    [
        bmp(24, 0, -2, b"", NOISE[:32]),
        bmp(16, 0, 2, b"", NOISE[:24]),
        bmp(16, 3, 2, struct.pack("<3I", 0xF800, 0x07E0, 0x001F), NOISE[:24]),
        bmp(4, 0, 2, NOISE[:64], NOISE[:8]),
        bmp(8, 1, 2, NOISE[:16], bytes.fromhex("0201 0003 02030100 0000 0502 0001")),
        bmp(4, 2, 2, NOISE[:64], bytes.fromhex("0512 0000 0004 3456 0170 0001")),
    ],
    ids=["top-down", "555", "565", "4 bits", "rle8", "rle4"],
)
def test_kinds_of_bmp_that_pillow_only_reads(read, contents):
    assert_allclose(read(contents), decode(contents), atol=1)  # Pillow rounds five bits down.


@pytest.mark.parametrize(("kind", "dtype"), [("PNG", "<u2"), ("TIFF", "<u2"), ("TIFF", ">u2")])
def test_sixteen_bits_keep_their_precision(read, kind, dtype):
    samples = np.random.default_rng(0).integers(0, 2**16, (5, 6)).astype(dtype)
    contents = encode(Image.fromarray(samples), kind)
    assert_allclose(read(contents, "float[1,5,6]")[0], samples / 65535, atol=1e-6)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("kind", ["AVIF", "JPEG", "PNG", "TIFF", "WEBP"])
def test_orientation(read, kind, orientation):
    stored = Image.fromarray(decode(encode(SMOOTH, kind)).astype(np.uint8))
    exif = exif_with(orientation, ">" if kind == "PNG" else "<")
    upright = read(encode(SMOOTH, kind, exif=exif))
    assert_allclose(upright, turned(stored, orientation), atol=LOSSY_TOLERANCE)


def test_a_turned_picture_is_resized_as_it_is_seen(read):
    upright = Image.fromarray(turned(PICTURE, 6).astype(np.uint8))
    expected = np.array(upright.resize((15, 21), Image.Resampling.BILINEAR), int)
    assert_allclose(
        read(encode(PICTURE, "PNG", exif=exif_with(6)), "uint8[H,15,3]"), expected, atol=1
    )


@pytest.mark.parametrize(
    "before", [b"\xff", b"\xff\xff\xff", b"\xff\xfe\0\4hi", b"\xff\xe1\0\7http:", b"\0\0"]
)
def test_orientation_is_found_after_fill_bytes_and_other_segments(read, before):
    contents = encode(SMOOTH, "JPEG", exif=exif_with(6))
    expected = np.rot90(decode(contents), -1)
    assert_allclose(read(contents.replace(b"\xff\xe1", before + b"\xff\xe1", 1)), expected, atol=1)


@pytest.mark.parametrize("exif", [b"MM\0*\xff\xff\xff\xff", exif_with(0), exif_with(9)])
def test_damaged_exif_means_upright(read, exif):
    assert_array_equal(read(encode(PICTURE, "PNG", exif=exif)), PIXELS)


def test_a_jpeg_may_lack_its_end_marker(read):
    contents = encode(SMOOTH, "JPEG")
    assert_allclose(read(contents[:-2]), decode(contents), atol=LOSSY_TOLERANCE)


def test_a_jpeg_with_a_scan_for_each_channel_needs_them_all(tool, identity, read, tmp_path):
    head, scan = encode(SMOOTH.convert("L"), "JPEG")[:-2].split(b"\xff\xda\0\x08\x01\x01")
    grey, colour = (
        bytes.fromhex(f"ffc0 {length} 08 001e 0029 {channels}")
        for length, channels in [("000b", "01 011100"), ("0011", "03 011100 021100 031100")]
    )
    head = head.replace(grey, colour)
    scans = [b"\xff\xda\0\x08\x01" + bytes([channel]) + scan for channel in (1, 2, 3)]
    contents = head + b"".join(scans) + b"\xff\xd9"
    assert_allclose(read(contents), decode(contents), atol=LOSSY_TOLERANCE)
    (tmp_path / "photo").write_bytes(head + scans[0])
    assert " is cut short" in tool.error("run", identity(RAW), "photo")


@pytest.mark.parametrize("kind", ["AVIF", "GIF", "PNG", "TIFF", "WEBP"])
def test_further_frames_are_reported(tool, identity, read, kind):
    for others in ([], [ImageOps.invert(SMOOTH)]):
        contents = encode(SMOOTH, kind, save_all=True, append_images=others)
        assert_allclose(read(contents), decode(contents), atol=LOSSY_TOLERANCE)
        warnings = tool.run("run", identity(RAW), "photo").stderr
        assert ("only the first frame or page of photo" in warnings) == bool(others)


@pytest.mark.parametrize(
    ("kind", "options"), [*((kind, {}) for kind in FORMATS), ("JPEG", {"progressive": True})]
)
def test_a_picture_that_is_cut_short_is_refused(tool, identity, tmp_path, kind, options):
    contents = encode(PICTURE, kind, **options)
    for size in (30, len(contents) // 2, len(contents) * 9 // 10):
        (tmp_path / "photo").write_bytes(contents[:size])
        assert " is cut short" in tool.error("run", identity(RAW), "photo")


def test_damage_gives_an_error_or_a_picture_but_no_crash(tool, identity, tmp_path):
    generator = np.random.default_rng(0)
    (tmp_path / "in").mkdir()
    for kind in FORMATS:
        for number in range(40):
            contents = np.frombuffer(encode(SMOOTH, kind), np.uint8).copy()
            contents[generator.integers(0, min(contents.size, 300), 2)] = generator.integers(256)
            contents.tofile(tmp_path / "in" / f"{kind}{number}")
    result = tool.run("run", identity("float[3,2,2]"), "in", "--backends", "reference")
    assert result.returncode == 1
    assert len(result.stdout.splitlines()) == 40 * len(FORMATS)


def test_a_system_library_that_cannot_be_loaded_is_named(tool, identity, tmp_path, monkeypatch):
    (tmp_path / ctypes.util.find_library("avif")).touch()
    SMOOTH.save(tmp_path / "photo.avif")
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path))
    assert "needs the system's libavif.so" in tool.error("run", identity(RAW), "photo.avif")


def test_a_tiff_of_floats_is_refused(tool, identity, tmp_path):
    PICTURE.convert("F").save(tmp_path / "depth.tif")
    assert "floating-point; give them as a .npy" in tool.error("run", identity(RAW), "depth.tif")


def test_a_huge_jpeg_is_shrunk_as_it_is_read(tool, identity, read):
    contents = encode(SMOOTH.resize((9001, 8003), Image.Resampling.BILINEAR), "JPEG")
    with Image.open(io.BytesIO(contents)) as picture:
        expected = np.array(picture.resize((32, 24), Image.Resampling.BILINEAR), int)
    assert_allclose(read(contents, "uint8[24,32,3]"), expected, atol=2)
    flags = ["--input", "photo", "--backends", "reference", "--runs", 1, "--json"]
    measured = json.loads(tool.output("bench", identity("uint8[24,32,3]"), *flags))
    assert measured["peak_memory_mb"] < 100  # Its pixels alone would take 216 MB.


@pytest.mark.parametrize(("marker", "options"), [(b"\xc0", {}), (b"\xc2", {"progressive": True})])
def test_a_lack_of_memory_is_not_called_damage(tool, identity, tmp_path, marker, options):
    """A baseline file runs out in the tool's code, and a progressive one in the decoder's."""
    frame = b"\xff" + marker + b"\0\x11\x08"
    small, huge = (frame + struct.pack(">HH", *size) for size in [(30, 41), (16000, 16000)])
    (tmp_path / "photo").write_bytes(encode(SMOOTH, "JPEG", **options).replace(small, huge))
    result = tool.run(
        *("run", identity("uint8[8,8,3]" if options else RAW), "photo"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (400 << 20, 400 << 20)),
    )
    assert result.stderr == "treadle: photo: there is not enough memory to read it\n"
