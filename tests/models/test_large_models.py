"""Speech recognition, detection and speech synthesis against ONNX Runtime.

They download 400 MB and export with PyTorch, so only `pytest -m slow` runs them. They need the
packages in scripts/requirements/slow.txt.
"""

import numpy as np
import onnxruntime
import pytest
from huggingface_hub import hf_hub_download

import treadle

pytestmark = pytest.mark.slow


def check(path, feed, tolerance):
    expected = onnxruntime.InferenceSession(path).run(None, feed)
    actual = treadle.Session(path, backends=["cpu"]).run(feed)
    for (name, got), want in zip(actual.items(), expected, strict=True):
        assert got.shape == want.shape
        error = np.linalg.norm(got - want) / np.linalg.norm(want)
        print(f"{name}: relative error {error:.1e}")
        assert error <= tolerance


def export(module, x, path, outputs):
    import torch

    example = (torch.from_numpy(x),)
    torch.onnx.export(module.eval(), example, path, input_names=["x"], output_names=outputs)
    return path


def test_whisper_encoder(tmp_path):
    from transformers import WhisperModel

    spectrogram = np.random.default_rng(0).uniform(-1, 1, (1, 80, 3000)).astype(np.float32)
    encoder = WhisperModel.from_pretrained("openai/whisper-tiny").get_encoder()
    check(
        export(encoder, spectrogram, tmp_path / "whisper.onnx", ["states"]),
        {"x": spectrogram},
        5e-4,
    )


def test_detr(tmp_path):
    from skimage import data
    from transformers import DetrForObjectDetection

    picture = np.float32((data.chelsea() / 255 - 0.45) / 0.225).transpose(2, 0, 1)[None].copy()
    detector = DetrForObjectDetection.from_pretrained("facebook/detr-resnet-50")
    check(
        export(detector, picture, tmp_path / "detr.onnx", ["logits", "boxes"]), {"x": picture}, 5e-4
    )


@pytest.mark.parametrize("phonemes", [11, 40])
def test_piper_voice(phonemes):
    path = hf_hub_download(
        "rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
    )
    feed = {
        "input": np.random.default_rng(0).integers(14, 60, (1, phonemes)),
        "input_lengths": np.array([phonemes]),
        "scales": np.float32([0, 1, 0]),  # No noise in the sound or in the durations.
    }
    check(path, feed, 5e-4)
