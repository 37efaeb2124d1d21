"""Each example, run as its first lines say, against ONNX Runtime, LiteRT or a definition."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import wave
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pyarrow.parquet
import pytest
from numpy.testing import assert_allclose
from PIL import Image

from flatbuffer_models import Model

EXAMPLES = Path(__file__).parents[2] / "examples"
MEAN, DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def output_of(*command):
    return subprocess.check_output(command, text=True, timeout=300)


def script(name, *arguments):
    return output_of(sys.executable, EXAMPLES / name, *arguments).splitlines()


def peer_output(model, pixels):
    image = ((pixels / 255 - MEAN) / DEVIATION).astype(np.float32).transpose(2, 0, 1)
    return onnxruntime.InferenceSession(model).run(None, {"image": image[None]})[0].ravel()


def resized(path):
    with Image.open(path) as photo:
        return np.array(photo.convert("RGB").resize((224, 224), Image.Resampling.BILINEAR))


@pytest.fixture(scope="module")
def programs(installed, tmp_path_factory):
    """Built as a CMake project outside the checkout, against the installed library."""
    project = shutil.copytree(EXAMPLES, tmp_path_factory.mktemp("project") / "examples")
    build = project / "build"
    output_of("cmake", "-S", project, "-B", build, "-GNinja", f"-DCMAKE_PREFIX_PATH={installed}")
    output_of("cmake", "--build", build)
    return build


@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*.*")), ids=lambda path: path.name)
def test_each_is_short(path):
    assert len(path.read_text(encoding="utf-8").splitlines()) < 60


@pytest.mark.parametrize("program", ["classify_c", "classify_cpp"])
def test_classify_in_c_and_cpp(programs, demo, program):
    with Image.open(demo / "cat.png") as photo:
        rows, columns = (np.arange(224) * side // 224 for side in (photo.height, photo.width))
        expected = peer_output(demo / "resnet18.onnx", np.array(photo)[rows][:, columns])
    printed = output_of(programs / program, demo / "resnet18.onnx", demo / "cat.png")
    index, score = re.fullmatch(r"class (\d+), score (.*)\n", printed).groups()
    assert (int(index), float(score)) == (expected.argmax(), pytest.approx(expected.max(), 1e-3))

    failed = subprocess.run([programs / program, "absent", "x"], capture_output=True, check=False)
    assert (failed.returncode, b"absent" in failed.stderr) == (1, True)


def test_build_graph(programs):
    assert output_of(programs / "build_graph").split() == ["0", "4", "4", "4", "4", "0", "0"]


def test_classify_in_python(demo):
    lines = script("classify.py", demo / "resnet18.onnx", demo / "cat.png", demo / "labels.txt")
    expected = peer_output(demo / "resnet18.onnx", resized(demo / "cat.png"))
    labels = (demo / "labels.txt").read_text().splitlines()
    assert [line[6:] for line in lines] == [labels[index] for index in np.argsort(-expected)[:5]]
    assert " cat" in lines[0]


def test_detect_draws_the_boxes_that_score_enough(tmp_path):
    model = Model()
    model.main.input("uint8", [1, 8, 8, 3])
    boxes = [[0.1, 0.2, 0.9, 0.6], [0, 0, 1, 1], [0, 0, 1, 1]]
    for values in (boxes, [1, 0, 0], [0.75, 0.25, 0.9], 2):
        model.main.table.outputs.append(model.main.constant(np.float32([values])))
    (tmp_path / "ssd.tflite").write_bytes(model.content())
    (tmp_path / "labels.txt").write_text("dog\ncat\n")
    Image.new("RGB", (200, 100)).save(tmp_path / "photo.png")

    files = [tmp_path / name for name in ("ssd.tflite", "photo.png", "labels.txt", "out.png")]
    assert script("detect.py", *files) == ["cat 0.75 at 40 10 120 90"]
    with Image.open(files[-1]) as drawn:
        assert drawn.getbbox() == (40, 10, 121, 91)


def test_detect_finds_the_cat_as_it_does_with_litert(shared, tmp_path):
    files = [shared / "models/ssd_mobilenet_v1_coco_u8.tflite", shared / "inputs/chelsea_cat.png"]
    files += [shared / "inputs/coco_90.txt", tmp_path / "out.png"]
    original = (EXAMPLES / "detect.py").read_text()
    original = original.replace("treadle.compat.tflite", "ai_edge_litert.interpreter")
    expected = output_of(sys.executable, "-c", original, *files).splitlines()[0].split()
    name, score, _, *box = script("detect.py", *files)[0].split()
    assert name == expected[0] == "cat"
    assert float(score) == pytest.approx(float(expected[1]), abs=0.05)
    assert_allclose(np.int32(box), np.int32(expected[3:]), atol=10)


def speech_by_peer(model, recording):
    with wave.open(str(recording)) as file:
        samples = np.frombuffer(file.readframes(-1), "<i2") / np.float32(32768)
    peer, state = onnxruntime.InferenceSession(model), np.zeros((2, 1, 128), np.float32)
    padded, speech = np.pad(samples, (64, 0))[None], [False]
    for start in range(0, len(samples) - 511, 512):
        feed = {"input": padded[:, start : start + 576], "state": state, "sr": np.array(16000)}
        probability, state = peer.run(None, feed)
        speech.append(probability.item() > 0.5)
    words = ["silence", "speech"]
    return [f"{at * 0.032:.2f} s {words[speech[at + 1]]}" for at in np.flatnonzero(np.diff(speech))]


def test_stream_audio_carries_the_state(write_model, tmp_path):
    fading_peak = write_model("""
        (float[1,576] input, float[2,1,128] state, int64 sr) => (float level, float[2,1,128] next)
        <float fade = {0.9}> {
            peak = ReduceMax<keepdims = 0>(input) faded = Mul(state, fade) next = Max(faded, peak)
            level = ReduceMax<keepdims = 0>(next)}""")
    click = np.zeros(16000, "<i2")
    click[5 * 512] = 32767
    with wave.open(str(tmp_path / "click.wav"), "w") as file:
        file.setparams((1, 2, 16000, 0, "NONE", ""))
        file.writeframes(click)
    # 0.9 ** 7 is the first power under a half.
    lines = script("stream_audio.py", fading_peak, tmp_path / "click.wav")
    assert lines == ["0.16 s speech", "0.38 s silence"]


def test_stream_audio_hears_the_speech_that_onnx_runtime_does(shared):
    files = shared / "models/silero_vad.onnx", shared / "inputs/jfk_16k.wav"
    expected = speech_by_peer(*files)
    assert len(expected) > 4
    assert script("stream_audio.py", *files) == expected


def run_on_local_ray(example, *arguments):
    """On a Ray of its own, which speaks to nothing but this machine."""
    launch = f"""if True:
        import ray, runpy
        ray.init("local", num_cpus=2, include_dashboard=False, object_store_memory=2**29)
        runpy.run_path({str(example)!r}, run_name="__main__")
        print(sum("Embedder" in actor["ActorClassName"]
                  for actor in ray._private.state.actors().values()))"""
    # Not pytest's folder, whose path is too long for Ray's sockets.
    with tempfile.TemporaryDirectory() as home:
        # Without this file, Ray probes clouds' metadata servers, even if it reports nothing.
        Path(home, "ray_bootstrap_config.yaml").write_text("provider: {type: local}")
        settings = {
            "HOME": home,
            "RAY_TMPDIR": home,
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # On any system: listen on loopback only.
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        command = [sys.executable, "-c", launch, *arguments]
        options = {"capture_output": True, "text": True, "timeout": 300}
        return subprocess.run(command, env={**os.environ, **settings}, check=False, **options)


def test_embed_photos_on_two_workers(demo, tmp_path):
    model, photos, results = tmp_path / "features.onnx", tmp_path / "photos", tmp_path / "results"
    [features] = (n for n in onnx.load(demo / "resnet18.onnx").graph.node if n.op_type == "Flatten")
    onnx.utils.extract_model(demo / "resnet18.onnx", model, ["image"], features.output)
    photos.mkdir()
    with Image.open(demo / "cat.png") as cat:
        for angle in range(36):
            cat.rotate(10 * angle).save(photos / f"chat tourné {angle}.JPG", "JPEG")
    readable = sorted(photos.iterdir())
    (photos / "cut.jpg").write_bytes(readable[0].read_bytes()[:3000])
    (photos / "notes.txt").write_text("not a photo")

    result = run_on_local_ray(EXAMPLES / "embed_photos.py", model, photos, results)
    assert result.returncode == 0, result.stderr
    assert result.stdout.splitlines()[-1] == "2"
    assert sorted(re.findall(r"cannot read .*?/photos/(\S+):", result.stderr)) == [
        "cut.jpg",
        "notes.txt",
    ]
    rows = {Path(row["path"]).name: row for row in pyarrow.parquet.read_table(results).to_pylist()}
    assert {name for name, row in rows.items() if row["error"] is None} == {
        p.name for p in readable
    }
    for path in readable[::9]:
        assert_allclose(rows[path.name]["embedding"], peer_output(model, resized(path)), atol=1e-3)
