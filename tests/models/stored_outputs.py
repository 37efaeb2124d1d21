"""Holding a trained model to the outputs of a peer that are stored beside it."""

import numpy as np

import treadle


def stored_runs(case):
    """The inputs and the peer's outputs of each run, from keys such as "0/in/x" and "0/out/1"."""
    runs = {}
    for key in (key for key in case if "/" in key):
        run, side, name = key.split("/", 2)
        runs.setdefault(int(run), {"in": {}, "out": {}})[side][name] = case[key]
    return [(runs[run]["in"], runs[run]["out"]) for run in sorted(runs)]


def error_of(actual, expected, zero_point):
    """For indices the share that differs, else the relative L2 error beyond a quantised step."""
    if expected.dtype in (np.int32, np.int64):
        return np.mean(actual != expected)
    difference = np.abs(actual.astype(float) - expected)
    if expected.dtype.kind in "iu":
        difference = (difference - 1).clip(0)
    return np.linalg.norm(difference) / (np.linalg.norm(expected.astype(float) - zero_point) or 1)


def check_model(path, least_tolerance=0, **options):
    session = treadle.Session(path, **options)
    check_runs(path, lambda feed: list(session.run(feed).values()), least_tolerance)


def check_runs(path, run, least_tolerance=0):
    case = np.load(f"{path}.npz")
    tolerance = max(case["tolerance"], least_tolerance)
    runs = [(run(feed), stored) for feed, stored in stored_runs(case)]
    for index, zero_point in enumerate(case["zero_points"]):
        pairs = [(outputs[index], stored[str(index)]) for outputs, stored in runs]
        assert all((a.shape, a.dtype) == (b.shape, b.dtype) for a, b in pairs), (path.name, index)
        if case["detections"] and pairs[0][0].ndim > 1:  # Weak ones tie, and change places.
            pairs = [(a[:, 0], b[:, 0]) for a, b in pairs]
        actual, expected = (np.concatenate(side, axis=None) for side in zip(*pairs, strict=True))
        assert error_of(actual, expected, zero_point) <= tolerance, (path.name, index)
