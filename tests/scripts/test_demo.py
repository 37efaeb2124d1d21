"""The demo's trained model and photo, from end to end."""

import numpy as np
import onnxruntime
from numpy.testing import assert_allclose
from PIL import Image

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def test_the_photo_is_a_cat_as_it_is_for_pillow_and_onnx_runtime(tool, demo, tmp_path):
    flags = ["--mean", ",".join(map(str, MEAN)), "--std", ",".join(map(str, STD))]
    flags += ["--top", 1, "--labels", demo / "labels.txt", "--output", "out.npz"]
    assert " cat" in tool.output("run", demo / "resnet18.onnx", "--input", demo / "cat.png", *flags)

    with Image.open(demo / "cat.png") as photo:
        pixels = np.array(photo.resize((224, 224), Image.Resampling.BILINEAR))
    image = ((pixels / 255 - MEAN) / STD).astype(np.float32).transpose(2, 0, 1)[None]
    peer = onnxruntime.InferenceSession(demo / "resnet18.onnx")
    [expected] = peer.run(None, {"image": image})
    with np.load(tmp_path / "out.npz") as outputs:
        # Pillow rounds the resized pixels to integers; the tool does not.
        assert_allclose(outputs["probabilities"], expected, atol=0.02)
