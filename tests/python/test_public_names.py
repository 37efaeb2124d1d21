"""Each name without an underscore must be kept for ever, so none may be there by accident."""

import importlib
import pkgutil
import re
from pathlib import Path

import pytest

import treadle

DOCS = Path(__file__).parents[2] / "docs"
MANUALS = {
    "treadle": "python.md",
    "treadle.plugins": "python.md",
    "treadle.compat.onnxruntime": "migrating.md",
    "treadle.compat.tflite": "migrating.md",
}


def public_names(thing):
    return {name for name in vars(thing) if not name.startswith("_")}


def test_no_other_module_is_public():
    modules = {module.name for module in pkgutil.walk_packages(treadle.__path__, "treadle.")}
    assert {name for name in modules if "._" not in name} | {"treadle"} == {
        *MANUALS,
        "treadle.compat",
        "treadle.compat.onnxruntime.capi",
        "treadle.compat.onnxruntime.capi.onnxruntime_pybind11_state",
    }


@pytest.mark.parametrize("name", MANUALS)
def test_no_name_leaks_from_an_import(name):
    module = importlib.import_module(name)
    assert public_names(module) - {"compat"} == set(module.__all__) - {"__version__"}


@pytest.mark.parametrize(("name", "manual"), MANUALS.items())
def test_the_manual_has_every_name_and_method(name, manual):
    module = importlib.import_module(name)
    names = set(module.__all__)
    for thing in (getattr(module, each) for each in module.__all__):
        if isinstance(thing, type):
            names |= {member for member in public_names(thing) if callable(vars(thing)[member])}
    assert names - set(re.findall(r"\w+", (DOCS / manual).read_text(encoding="utf-8"))) == set()
