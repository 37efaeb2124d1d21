"""Ordinary uses of packages that are built on ONNX Runtime. None of them knows of treadle.

    python programs.py NAME RESULTS.npz

It runs in a folder that program_models.py has filled.
"""

import sys

import numpy as np
from skimage import data

SENTENCES = ["A cat sleeps on the mat.", "The loom is worked by a treadle, and not by a motor."]


def fastembed():
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType

    name = "Xenova/all-MiniLM-L6-v2"
    TextEmbedding.add_custom_model(name, PoolingType.MEAN, True, ModelSource(hf=name), dim=384)
    model = TextEmbedding(name, specific_model_path="minilm")
    return {"embeddings": list(model.embed(SENTENCES)), "query": list(model.query_embed("cat"))}


def insightface():
    from insightface.app import FaceAnalysis

    analysis = FaceAnalysis("faces")
    analysis.prepare(det_size=(320, 320))
    faces = analysis.get(data.astronaut()[..., ::-1], max_num=3)
    found = {key: [face[key] for face in faces] for key in ("bbox", "kps")}
    # A fixed crop, since the last bit of a key point changes how an aligned one's pixels round.
    crop = data.astronaut()[70:182, 170:282, ::-1]
    return {**found, "embedding": analysis.models["recognition"].get_feat(crop)}


def nudenet():
    from nudenet import NudeDetector

    found = NudeDetector().detect(np.ascontiguousarray(data.astronaut()[..., ::-1]))
    return {key: [each[key] for each in found] for key in ("class", "score", "box")}


def onnx_asr():
    import onnx_asr

    return {"text": [onnx_asr.load_model("whisper", "whisper").recognize("speech.wav")]}


def optimum():
    from optimum.onnxruntime import ORTModelForCausalLM
    from transformers import AutoTokenizer

    prompt = AutoTokenizer.from_pretrained("gpt2")(SENTENCES[0], return_tensors="pt")
    results = {}
    for name, is_bound in {"plain": False, "bound": True}.items():
        model = ORTModelForCausalLM.from_pretrained("gpt2", use_io_binding=is_bound)
        results[f"{name} logits"] = model(**prompt).logits
        results[f"{name} tokens"] = model.generate(**prompt, max_new_tokens=12, do_sample=False)
    return results


def piper():
    from piper import PiperVoice, SynthesisConfig

    without_noise = SynthesisConfig(noise_scale=0, noise_w_scale=0)
    chunks = PiperVoice.load("voice.onnx").synthesize(" ".join(SENTENCES), without_noise)
    return {"audio": np.concatenate([chunk.audio_float_array for chunk in chunks])}


def rapidocr():
    from rapidocr import RapidOCR

    page = RapidOCR()(data.page())
    return {"text": page.txts, "scores": page.scores, "boxes": page.boxes}


def ultralytics():
    from ultralytics import YOLO

    [found] = YOLO("yolo.onnx", task="detect").predict(data.astronaut(), conf=1e-4, max_det=5)
    return {"boxes": found.boxes.xyxy, "scores": found.boxes.conf, "classes": found.boxes.cls}


if __name__ == "__main__":
    name, results = sys.argv[1:]
    np.savez(results, **globals()[name]())
