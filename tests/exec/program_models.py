"""Puts what one of programs.py needs into the working folder: `python program_models.py NAME`.

nudenet and rapidocr ship their models. Those of insightface and ultralytics have random weights.
"""

import shutil
import sys
import wave
from pathlib import Path

import torch
import torchvision
from huggingface_hub import hf_hub_download, snapshot_download
from skimage import data
from torch import nn


def calibrated(network, pictures):
    """Sets the batch norms by these pictures, or a signal would die out among random weights."""
    for layer in network.modules():
        if isinstance(layer, nn.BatchNorm2d):
            layer.momentum = 1
    with torch.no_grad():
        network.train()(pictures)
    return network.eval()


def photos(size):
    """From 0 to 1."""
    loaded = [torch.from_numpy(load()).permute(2, 0, 1) for load in (data.astronaut, data.chelsea)]
    return torch.cat([nn.functional.interpolate(x[None] / 255, (size, size)) for x in loaded])


class FaceDetector(nn.Module):
    """Like SCRFD: a feature pyramid, with scores, boxes and key points at three strides."""

    def __init__(self):
        super().__init__()
        self.stages = torchvision.models.mobilenet_v2().features[:18]
        self.pyramid = torchvision.ops.FeaturePyramidNetwork([32, 96, 320], 16)
        self.heads = nn.ModuleList(nn.Conv2d(16, 2 * size, 3, padding=1) for size in (1, 4, 10))
        self.heads[1].bias.data += 4  # Distances to a box's edges are positive.

    def forward(self, x):
        levels = {}
        for number, stage in enumerate(self.stages):
            x = stage(x)
            if number in (6, 13, 17):
                levels[number] = x
        levels = self.pyramid(levels).values()
        results = [
            head(level).permute(0, 2, 3, 1).reshape(-1, head.out_channels // 2)
            for head in self.heads
            for level in levels
        ]
        return *((scores - 2).sigmoid() for scores in results[:3]), *results[3:]


def insightface():
    Path("faces").mkdir()
    recogniser = torchvision.models.resnet18(num_classes=512)
    recogniser.relu = nn.PReLU(64)
    for name, network, size, free_axes in [
        ("detector", FaceDetector(), 320, {2: "?", 3: "?"}),
        ("recogniser", recogniser, 112, {0: "batch"}),
    ]:
        x = photos(size) * 2 - 1
        options = {"input_names": ["x"], "dynamic_axes": {"x": free_axes}, "dynamo": False}
        torch.onnx.export(calibrated(network, x), (x[:1],), f"faces/{name}.onnx", **options)


def ultralytics():
    from ultralytics import YOLO

    detector = YOLO("yolo11n.yaml")
    calibrated(detector.model, photos(640))
    Path(detector.export(format="onnx", simplify=False)).rename("yolo.onnx")


def fastembed():
    files = ["*.json", "onnx/model.onnx"]
    snapshot_download("Xenova/all-MiniLM-L6-v2", allow_patterns=files, local_dir="minilm")


def optimum():
    from optimum.exporters.onnx import main_export

    main_export("distilbert/distilgpt2", "gpt2", "text-generation-with-past", do_validation=False)


def piper():
    for suffix in (".onnx", ".onnx.json"):
        file = f"en/en_US/ljspeech/medium/en_US-ljspeech-medium{suffix}"
        shutil.copy(hf_hub_download("rhasspy/piper-voices", file), f"voice{suffix}")


def onnx_asr():
    from optimum.exporters.onnx import main_export
    from piper import PiperVoice

    task = "automatic-speech-recognition-with-past"
    main_export("openai/whisper-tiny", "whisper", task, do_validation=False)
    piper()
    with wave.open("speech.wav", "wb") as file:
        PiperVoice.load("voice.onnx").synthesize_wav("The cat sleeps in the garden.", file)


if __name__ == "__main__":
    torch.manual_seed(0)
    globals()[sys.argv[1]]()
