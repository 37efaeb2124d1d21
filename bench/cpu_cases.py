"""The model files on which CPU runtimes are compared, each with an input."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from common import Feed, stored_feed

FLOAT_TOLERANCE = 1e-3


@dataclass(frozen=True)
class Case:
    """A file, an input for it, and how near one of its outputs must be to a peer's."""

    path: Path
    feed: Feed
    tolerance: float = FLOAT_TOLERANCE
    output: int = 0


@dataclass(frozen=True)
class Folders:
    cache: Path
    trained: Path


def exported(name: str, folders: Folders, batch: int = 1) -> Case:
    from models import MODELS  # PyTorch takes seconds to import, and few cases need it.

    inputs = MODELS[name].inputs(batch, seed=1)
    feed = {key: tensor.numpy() for key, tensor in inputs.items()}
    return Case(MODELS[name].export(batch, folders.cache), feed)


def minilm(_folders: Folders) -> Case:
    from huggingface_hub import hf_hub_download

    path = Path(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"))
    tokens = np.random.default_rng(0).integers(1000, 30000, (1, 128))
    feed = {"input_ids": tokens, "attention_mask": tokens * 0 + 1, "token_type_ids": tokens * 0}
    return Case(path, feed)


def quantised_minilm(folders: Folders) -> Case:
    """By ONNX Runtime's defaults. Each layer's rounding moves the ranges of the next."""
    from onnxruntime.quantization import quantize_dynamic

    source = minilm(folders)
    path = folders.cache / "minilm_dynamic.onnx"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        quantize_dynamic(source.path, path)
    return Case(path, source.feed, tolerance=0.15)


def trained(file: str, folders: Folders, output: int = 0) -> Case:
    """A model with the input and tolerance that are stored beside it."""
    beside = folders.trained / f"{file}.npz"
    tolerance = float(np.load(beside)["tolerance"])
    return Case(folders.trained / file, stored_feed(beside), tolerance, output)


EXPORTED = ["mobilenet_v2", "efficientnet_b0", "resnet50", "vit_b_32", "bert_base"]
EXPORTED += ["whisper_encoder", "swin_t", "rt_detr_r18", "srvgg_x4"]

CASES: dict[str, Callable[[Folders], Case]] = {
    **{name: partial(exported, name) for name in EXPORTED},
    "minilm": minilm,
    "minilm_dynamic": quantised_minilm,
    "mobilenet_v2_i8": partial(trained, "mobilenet_v2_224_i8.tflite"),
    # Its scores, since weak detections tie and change places.
    "ssd_mobilenet_u8": partial(trained, "ssd_mobilenet_v1_coco_u8.tflite", output=2),
    "face_landmark": partial(trained, "face_landmark_f16.tflite"),
    "selfie_segmentation": partial(trained, "selfie_segmentation_f16.tflite"),
    "ultraface": partial(trained, "ultraface_rfb_320.onnx"),
    "ppocr_rec": partial(trained, "ppocr_en_rec.onnx"),
    "silero_vad": partial(trained, "silero_vad.onnx"),
    "kws_dscnn_i8": partial(trained, "kws_dscnn_i8.tflite"),
}
