"""Classifies a photo with an ImageNet model that takes [1, 3, 224, 224].

python classify.py MODEL PHOTO LABELS
"""

import sys
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

import treadle

MEAN, DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def main(model: str, photo: str, labels: str) -> None:
    with Image.open(photo) as picture:
        upright = ImageOps.exif_transpose(picture).convert("RGB")
    pixels = np.array(upright.resize((224, 224), Image.Resampling.BILINEAR))
    image = ((pixels / 255 - MEAN) / DEVIATION).astype(np.float32).transpose(2, 0, 1)

    session = treadle.Session(model)
    outputs = session.run({session.inputs[0].name: image[None]})
    scores = outputs[session.outputs[0].name].ravel()

    names = Path(labels).read_text(encoding="utf-8").splitlines()
    for index in np.argsort(-scores)[:5]:
        print(f"{scores[index]:.3f} {names[index]}")


if __name__ == "__main__":
    main(*sys.argv[1:])
