"""Trained TFLite models that Arm NN converts, against the outputs that are stored for them."""

import subprocess
import sys

NAMES = [
    "kws_dscnn_i8",
    "mobilenet_v1_025_128_u8",
    "mobilenet_v1_025_224_f32",
    "resnet8_cifar10_f32",
    "resnet8_cifar10_i8",
    "ssd_mobilenet_v1_coco_u8",
]


def test_converted_models_agree_with_their_sources(oracle, shared, tmp_path):
    paths = [tmp_path / f"{name}.armnn" for name in NAMES]
    for path in paths:
        source = shared / "models" / f"{path.stem}.tflite"
        subprocess.run([oracle, source, path], check=True)
        path.with_suffix(".armnn.npz").symlink_to(source.with_suffix(".tflite.npz"))
    command = [sys.executable, shared / "check_models.py", *paths, "--backends", "cpu"]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert f"{len(NAMES)} of {len(NAMES)} models agree" in result.stdout, result.stdout
