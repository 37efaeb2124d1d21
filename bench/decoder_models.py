"""The decoders that bench/decoder.py times. Each is made by its usual tool, and then kept.

optimum's exporter needs an older transformers than the other benchmarks do. Install it apart, as
with `pipx install 'optimum[onnxruntime]'`, so that `optimum-cli` is on PATH.
"""

import json
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np

from common import CACHE

CHAT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
SPEECH_MODEL = "openai/whisper-tiny"


def kept(name: str, make: Callable[[Path], object]) -> Path:
    path = CACHE / "decoders" / name
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        make(path)
    return path


def chat_checkpoint() -> Path:
    from huggingface_hub import snapshot_download

    return Path(snapshot_download(CHAT_MODEL, ignore_patterns=["onnx/*", "runs/*", "*.bin"]))


def genai() -> Path:
    """4-bit weights."""

    def build(path: Path) -> None:
        builder = [sys.executable, "-m", "onnxruntime_genai.models.builder"]
        places = ["-i", str(chat_checkpoint()), "-o", str(path.parent), "-c", str(CACHE)]
        options = ["-p", "int4", "-e", "cpu", "--extra_options", "hf_token=false"]
        subprocess.run([*builder, *places, *options], check=True)

    return kept("genai_cpu/model.onnx", build)


def _optimum(model: str, task: str, path: Path) -> None:
    command = ["optimum-cli", "export", "onnx", "--model", model, "--task", f"{task}-with-past"]
    subprocess.run([*command, str(path.parent)], check=True)


def optimum() -> Path:
    return kept("optimum/model.onnx", lambda path: _optimum(CHAT_MODEL, "text-generation", path))


def optimum_dynamic() -> Path:
    def quantize(path: Path) -> None:
        from onnxruntime.quantization import quantize_dynamic

        quantize_dynamic(optimum(), path)

    return kept("optimum/dynamic.onnx", quantize)


def optimum_nbits() -> Path:
    def quantize(path: Path) -> None:
        from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

        quantizer = MatMulNBitsQuantizer(str(optimum()), block_size=32, is_symmetric=True)
        quantizer.process()
        quantizer.model.save_model_to_file(str(path))

    return kept("optimum/nbits.onnx", quantize)


def whisper() -> Path:
    """The merged decoder. The encoder lies beside it."""
    return kept(
        "whisper/decoder_model_merged.onnx",
        lambda path: _optimum(SPEECH_MODEL, "automatic-speech-recognition", path),
    )


def _write_gguf(path: Path) -> None:
    """Every matrix is Q4_0, which is llama.cpp's quickest. Only its shapes matter, so it has no
    tokeniser, and its queries and keys are not reordered for llama.cpp's rotary embedding."""
    import gguf
    from safetensors.torch import load_file

    config = json.loads((chat_checkpoint() / "config.json").read_bytes())
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_vocab_size(config["vocab_size"])
    writer.add_tokenizer_model("none")

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, tensor in load_file(chat_checkpoint() / "model.safetensors").items():
        kind = gguf.GGMLQuantizationType.Q4_0 if tensor.ndim == 2 else gguf.GGMLQuantizationType.F32
        stored = gguf.quantize(np.asarray(tensor.float()), kind)
        writer.add_tensor(names.get_name(name, [".weight"]), stored, raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def gguf_q4_0() -> Path:
    return kept("q4_0.gguf", _write_gguf)
