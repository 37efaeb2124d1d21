"""The demo's trained model and photo, from end to end."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.testing import assert_allclose
from PIL import Image

SCRIPT = Path(__file__).parents[2] / "scripts" / "demo_files.py"
MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def test_the_photo_is_a_cat_as_it_is_for_pillow_and_onnx_runtime(tool, tmp_path):
    subprocess.run([sys.executable, SCRIPT, tmp_path], check=True)
    flags = ["--mean", ",".join(map(str, MEAN)), "--std", ",".join(map(str, STD))]
    flags += ["--top", 1, "--labels", "labels.txt", "--output", "out.npz"]
    assert " cat" in tool.output("run", "resnet18.onnx", "--input", "cat.png", *flags)

    with Image.open(tmp_path / "cat.png") as photo:
        pixels = np.array(photo.resize((224, 224), Image.Resampling.BILINEAR))
    image = ((pixels / 255 - MEAN) / STD).astype(np.float32).transpose(2, 0, 1)[None]
    peer = onnxruntime.InferenceSession(tmp_path / "resnet18.onnx")
    [expected] = peer.run(None, {"image": image})
    with np.load(tmp_path / "out.npz") as outputs:
        # Pillow rounds the resized pixels to integers; the tool does not.
        assert_allclose(outputs["probabilities"], expected, atol=0.02)
