"""Finds objects with a quantised SSD model for TFLite, and draws their boxes.

python detect.py MODEL PHOTO LABELS RESULT.png
"""

import sys
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageOps

# This is the only line that differs from a script for TFLite.
from treadle.compat.tflite import Interpreter

LEAST_SCORE = 0.5


def main(model: str, photo: str, labels: str, result: str) -> None:
    interpreter = Interpreter(model_path=model)
    interpreter.allocate_tensors()
    [image] = interpreter.get_input_details()
    _, height, width, _ = image["shape"]

    with Image.open(photo) as opened:
        picture = ImageOps.exif_transpose(opened).convert("RGB")
    interpreter.set_tensor(image["index"], np.array(picture.resize((width, height)))[None])
    interpreter.invoke()
    boxes, classes, scores, count = (
        interpreter.get_tensor(output["index"])[0] for output in interpreter.get_output_details()
    )

    names = Path(labels).read_text(encoding="utf-8").splitlines()
    canvas = ImageDraw.Draw(picture)
    for index in np.flatnonzero(scores[: int(count)] >= LEAST_SCORE):
        sides = (picture.height, picture.width) * 2
        top, left, bottom, right = (round(x) for x in boxes[index].clip(0, 1) * sides)
        caption = f"{names[int(classes[index])]} {scores[index]:.2f}"
        canvas.rectangle((left, top, right, bottom), outline="red", width=2)
        canvas.text((left + 4, top + 4), caption, fill="red")
        print(caption, "at", left, top, right, bottom)
    picture.save(result)


if __name__ == "__main__":
    main(*sys.argv[1:])
