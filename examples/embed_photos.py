"""Embeds a folder of photos on a Ray cluster, with a model that takes [1, 3, 224, 224].

python embed_photos.py MODEL PHOTOS RESULTS [WORKERS]
"""

import io
import sys
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet
import ray
from PIL import Image, ImageOps

import treadle

MEAN, DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
COLUMNS = pa.schema(
    {"path": pa.string(), "embedding": pa.list_(pa.float32()), "error": pa.string()}
)


class Embedder:
    def __init__(self, session: treadle.Session) -> None:
        self._session = session  # Ray has pickled it, and each worker has compiled its own.

    def __call__(self, batch: pa.Table) -> pa.Table:
        return pa.Table.from_pylist([self._embed(file) for file in batch.to_pylist()], COLUMNS)

    def _embed(self, file: dict[str, Any]) -> dict[str, Any]:
        try:
            with Image.open(io.BytesIO(file["bytes"])) as photo:
                upright = ImageOps.exif_transpose(photo).convert("RGB")
        except Exception as error:  # Pillow's decoders raise many kinds.
            return {"path": file["path"], "error": str(error)}
        pixels = np.array(upright.resize((224, 224), Image.Resampling.BILINEAR))
        image = ((pixels / 255 - MEAN) / DEVIATION).astype(np.float32).transpose(2, 0, 1)
        outputs = self._session.run({self._session.inputs[0].name: image[None]})
        return {"path": file["path"], "embedding": next(iter(outputs.values())).ravel()}


def main(model: str, photos: str, results: str, workers: str = "2") -> None:
    ray.data.read_binary_files(photos, include_paths=True).map_batches(
        Embedder,
        fn_constructor_args=[treadle.Session(model, threads=1)],
        compute=ray.data.ActorPoolStrategy(size=int(workers)),
        num_cpus=0.5,  # So that even two cores have room for the tasks that read and write.
        batch_size=16,
        batch_format="pyarrow",
    ).write_parquet(results)
    for row in pyarrow.parquet.read_table(results, columns=["path", "error"]).to_pylist():
        if row["error"] is not None:
            print(f"cannot read {row['path']}: {row['error']}", file=sys.stderr)


if __name__ == "__main__":
    main(*sys.argv[1:])
