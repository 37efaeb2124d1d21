"""What the import of a runtime gives: the real one with treadle inside, or else a stand-in."""

from __future__ import annotations

import importlib
import sys
from collections.abc import Callable, Sequence
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from _treadle_exec import (
    INTERPRETERS,
    LITERT_PACKAGES,
    ONNXRUNTIME,
    RuntimeFinder,
    delegate,
    provider,
    stand_in,
)


def find_runtime(name: str, path: Sequence[str] | None) -> ModuleSpec | None:
    spec = _find_installed(name, path)
    if spec is None:
        return _find_substitute(name)
    if spec.loader is not None and name not in LITERT_PACKAGES:
        spec.loader = _AdaptingLoader(spec.loader)
    return spec


def adapt(module: ModuleType) -> None:
    if module.__name__ == ONNXRUNTIME:
        provider.adapt(module)
    else:
        delegate.adapt(module)


def _find_installed(name: str, path: Sequence[str] | None = None) -> ModuleSpec | None:
    finders = [each for each in sys.meta_path if each is not RuntimeFinder]
    specs = (each.find_spec(name, path) for each in finders if hasattr(each, "find_spec"))
    return next(filter(None, specs), None)


def _find_substitute(name: str) -> ModuleSpec | None:
    load = _substitute_for_onnxruntime() if name == ONNXRUNTIME else _substitute_for_interpreter()
    if load is None:
        return None
    if name in LITERT_PACKAGES:
        return ModuleSpec(name, None, is_package=True)  # It holds only `interpreter`.
    return ModuleSpec(name, _AliasLoader(load))


def _substitute_for_onnxruntime() -> Callable[[], ModuleType] | None:
    return stand_in.onnxruntime if stand_in.is_possible() else None


def _substitute_for_interpreter() -> Callable[[], ModuleType] | None:
    """Programs try these packages in turn, so a stand-in must not hide one that is installed."""
    for name in INTERPRETERS:
        if _find_installed(name.partition(".")[0]) is not None:
            return lambda: importlib.import_module(name)
    return stand_in.interpreter if stand_in.is_possible() else None


class _AdaptingLoader(Loader):
    """Loads a module as its own loader does, and then adapts it."""

    def __init__(self, loader: Loader) -> None:
        self._loader = loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def create_module(self, spec: ModuleSpec) -> ModuleType | None:
        return self._loader.create_module(spec)

    def exec_module(self, module: ModuleType) -> None:
        self._loader.exec_module(module)
        adapt(module)


class _AliasLoader(Loader):
    """Makes a name stand for another module."""

    def __init__(self, load: Callable[[], ModuleType]) -> None:
        self._load = load

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = self._load()
