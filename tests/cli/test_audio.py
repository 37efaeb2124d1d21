"""Turning WAV files into waveforms. The expected values follow from the samples written."""

import struct
import wave

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

STEREO = np.random.default_rng(0).integers(-(2**15), 2**15, (50, 2)).astype("<i2")
MONO = STEREO[:, 0]
FULL_SCALE = 2**15


@pytest.fixture
def write_wav(tmp_path):
    def write(samples, rate=16000, width=2):
        with wave.open(str(tmp_path / "sound"), "wb") as file:
            file.setparams((samples[0].nbytes // width, width, rate, 0, "NONE", ""))
            file.writeframes(samples.tobytes())
        return tmp_path / "sound"

    return write


@pytest.mark.parametrize(
    ("width", "stored"),
    [
        (1, np.uint8([0, 64, 128, 224])),
        (2, np.array([-(2**15), -(2**14), 0, 3 * 2**13], "<i2")),
        (3, np.uint8([[0, 0, 0x80], [0, 0, 0xC0], [0, 0, 0], [0, 0, 0x60]])),
        (4, np.array([-(2**31), -(2**30), 0, 3 * 2**29], "<i4")),
    ],
)
def test_integer_samples_span_minus_one_to_one(received, write_wav, width, stored):
    assert received("float[N]", write_wav(stored, width=width)).tolist() == [-1, -0.5, 0, 0.75]


def test_float_samples_are_kept(received, write_wav):
    samples = np.float32([0.1, -1.5, 1e-9])
    path = write_wav(samples, width=4)
    contents = path.read_bytes()
    path.write_bytes(contents[:20] + struct.pack("<H", 3) + contents[22:])  # The format's tag.
    assert_array_equal(received("float[N]", path), samples)


@pytest.mark.parametrize(
    ("declared", "samples", "expected"),
    [
        ("float[50]", MONO, MONO / FULL_SCALE),
        ("float[batch,N]", MONO, MONO[None] / FULL_SCALE),
        ("float[batch,1,50]", MONO, MONO[None, None] / FULL_SCALE),
        ("float[1,N,1]", MONO, MONO[None, :, None] / FULL_SCALE),
        ("int16[1,2,N]", STEREO, STEREO.T[None]),
        ("int16[N,2]", STEREO, STEREO),
        ("int16[2,N]", MONO, [MONO, MONO]),
    ],
)
def test_the_layout_follows_the_input(
    tool, identity, received, write_wav, declared, samples, expected
):
    assert_array_equal(received(declared, write_wav(samples)), expected)
    assert tool.run("run", identity(declared), "sound").stderr == ""


@pytest.mark.parametrize(
    ("declared", "samples", "rate", "expected", "warning"),
    [
        ("float[N]", STEREO, 16000, STEREO.mean(1), "the 2 channels of sound are averaged"),
        ("float[60]", MONO, 16000, np.pad(MONO, (0, 10)), "silence from 50 to 60 samples"),
        ("float[N]", MONO, 44100, MONO, "its own 44100 Hz"),
    ],
)
def test_what_is_changed_or_in_doubt_is_reported(
    tool, identity, received, write_wav, declared, samples, rate, expected, warning
):
    assert_array_equal(received(declared, write_wav(samples, rate)), expected / FULL_SCALE)
    assert warning in tool.run("run", identity(declared), "sound").stderr


@pytest.mark.parametrize("rate", [8000, 16000, 44100])
def test_resampling_keeps_a_tone_and_removes_what_would_alias(received, write_wav, rate):
    def tone(hertz, at):
        return 0.4 * np.sin(2 * np.pi * hertz * np.arange(at) / at)

    sound = tone(440, rate) + (tone(12000, rate) if rate > 24000 else 0)
    path = write_wav(np.round(sound * FULL_SCALE).astype("<i2"), rate)
    waveform = received("float[16000]", path, "--sample-rate", 16000)
    assert_allclose(waveform[500:-500], tone(440, 16000)[500:-500], atol=1e-3)


def test_a_file_from_a_pipe_has_no_sizes(received, write_wav):
    path = write_wav(MONO)
    contents = bytearray(path.read_bytes())
    contents[4:8] = contents[40:44] = b"\xff" * 4
    path.write_bytes(contents)
    assert_array_equal(received("int16[N]", path), MONO)


def test_an_rf64_file_is_read_unless_it_is_cut_short(tool, identity, received, write_wav):
    path = write_wav(MONO)
    sizes = struct.pack("<4sI3QI", b"ds64", 28, 72 + MONO.nbytes, MONO.nbytes, MONO.size, 0)
    chunks, unused_size = path.read_bytes()[12:40], b"\xff" * 4
    contents = b"RF64" + unused_size + b"WAVE" + sizes + chunks + unused_size + MONO.tobytes()
    path.write_bytes(contents)
    assert_array_equal(received("int16[N]", path), MONO)
    path.write_bytes(contents[:-40])
    assert "cut short" in tool.error("run", identity("int16[N]"), path)


def test_audio_that_resampling_leaves_empty_is_refused(tool, identity, write_wav):
    path = write_wav(MONO[:1], 44100)
    assert "too short" in tool.error("run", identity("float[N]"), path, "--sample-rate", 16000)


@pytest.mark.parametrize(
    ("declared", "size", "message"),
    [
        ("float[1,40]", None, "it has 50 samples at 16000 Hz, but input 'x'"),
        ("float[1,80,3000]", None, "is not one waveform"),
        ("float[batch,frames,80]", None, "is not one waveform"),
        ("int64[N]", None, "neither floats nor int16"),
        ("float[N]", 100, "cut short"),
    ],
)
def test_audio_that_cannot_fit_is_refused(tool, identity, write_wav, declared, size, message):
    path = write_wav(MONO)
    path.write_bytes(path.read_bytes()[:size])
    assert message in tool.error("run", identity(declared), path)
