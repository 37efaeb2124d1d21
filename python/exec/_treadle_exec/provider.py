"""Adds treadle's provider to each InferenceSession of the real ONNX Runtime."""

from __future__ import annotations

import contextlib
import functools
import re
import threading
import warnings
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any

from _treadle_exec.common import LIBRARY_FOLDER, last_report, report, report_none, thread_option

_LIBRARY = LIBRARY_FOLDER / "libonnxruntime_providers_treadle.so"
_TREADLE, _CPU = "TreadleExecutionProvider", "CPUExecutionProvider"
_ADDED_INITIALIZERS = "treadle.has_added_initializers"  # An entry of the session's options.
_OLDEST_RELEASE = (1, 25)  # The first that takes a plug-in's name in `providers`.

_registering = threading.Lock()
# SessionOptions cannot be copied, so those that ask for an optimised model are changed for a while.
_saving = threading.Lock()


def adapt(onnxruntime: ModuleType) -> None:
    """Wraps the method through which the constructor, subclasses and `set_providers` all go."""
    create_as_before = onnxruntime.InferenceSession._create_inference_session

    @functools.wraps(create_as_before)
    def create(session: Any, providers: Any, provider_options: Any, *rest: Any) -> None:
        options = session._sess_options

        def create_on(providers: Any, provider_options: Any = None) -> None:
            session._sess_options = options  # Each creation leaves its own copy there.
            create_as_before(session, providers, provider_options, *rest)

        try:
            _refuse_after_a_failed_run(session, providers)
            if options is not None and _has_added_initializers(options):
                raise RuntimeError("a plug-in cannot see the values of add_initializer")
            _register(onnxruntime)
            chosen = _choices(onnxruntime, session, create_on, providers, provider_options)
            outcome = _create_with_treadle(onnxruntime, options, create_on, chosen)
        except Exception as error:  # ONNX Runtime's errors have no narrower class in common.
            reason = str(error)
        else:
            session._is_on_treadle = True
            report(session._model_path, outcome)
            return
        create_on(providers, provider_options)  # If the model is at fault, this raises as usual.
        report_none(session._model_path, reason)

    onnxruntime.InferenceSession._create_inference_session = create
    _mark_added_initializers(onnxruntime.SessionOptions)


def _mark_added_initializers(session_options: Any) -> None:
    add_as_before = session_options.add_initializer

    @functools.wraps(add_as_before)
    def add(options: Any, *positional: Any, **keywords: Any) -> None:
        add_as_before(options, *positional, **keywords)
        if not _has_added_initializers(options):
            options.add_session_config_entry(_ADDED_INITIALIZERS, "1")

    session_options.add_initializer = add


def _has_added_initializers(options: Any) -> bool:
    try:
        return bool(options.get_session_config_entry(_ADDED_INITIALIZERS))
    except RuntimeError:
        return False


def _refuse_after_a_failed_run(session: Any, providers: Any) -> None:
    """ONNX Runtime answers a provider's failure by making the session again, without it."""
    if hasattr(session, "_is_on_treadle") and providers is session._fallback_providers:
        raise RuntimeError("a run has failed")


def _register(onnxruntime: ModuleType) -> None:
    release = tuple(map(int, re.findall(r"\d+", onnxruntime.__version__)))
    if release < _OLDEST_RELEASE:
        oldest = ".".join(map(str, _OLDEST_RELEASE))
        raise RuntimeError(f"it needs ONNX Runtime {oldest}, and this is {onnxruntime.__version__}")
    with _registering:
        if all(device.ep_name != _TREADLE for device in onnxruntime.get_ep_devices()):
            # Under a name of its own, so that the program may still register it as "treadle".
            onnxruntime.register_execution_provider_library("treadle exec", str(_LIBRARY))


def _choices(
    onnxruntime: ModuleType,
    session: Any,
    create_on: Callable[..., None],
    providers: Any,
    provider_options: Any,
) -> dict[str, dict[str, str]]:
    """The providers that the program asks for, in order, each with its options."""
    options = session._sess_options
    if not providers and options is not None and options.has_providers():
        create_on(None)  # Only a session can tell which ones its options hold.
        warnings.filterwarnings("ignore", "Specified 'providers'/'provider_options' when creating")
        return {name: session._provider_options.get(name, {}) for name in session._providers}
    normalise = onnxruntime.capi.onnxruntime_inference_collection.check_and_normalize_provider_args
    known = [*onnxruntime.get_all_providers(), *onnxruntime.get_available_providers(), _TREADLE]
    return dict(zip(*normalise(providers, provider_options, known)))


def _create_with_treadle(
    onnxruntime: ModuleType,
    options: Any,
    create_on: Callable[..., None],
    chosen: dict[str, dict[str, str]],
) -> str:
    """Returns the provider's account of what it has taken."""
    threads = thread_option(0 if options is None else options.intra_op_num_threads)
    ours = (_TREADLE, {**threads, **chosen.get(_TREADLE, {})})
    others = [entry for entry in chosen.items() if entry[0] != _TREADLE]
    place = next(i for i, name in enumerate([*chosen, _CPU]) if name in (_CPU, _TREADLE))
    with _saved_first(onnxruntime, options, create_on):
        create_on([*others[:place], ours, *others[place:]])
    outcome = last_report(_LIBRARY, "treadle_onnxruntime_report")
    if outcome.startswith("0 ") and options is not None:
        with _saving:
            if options.optimized_model_filepath:
                create_on(others)  # Treadle has no use for the file, so it is written as usual.
    return outcome


@contextlib.contextmanager
def _saved_first(
    onnxruntime: ModuleType, options: Any, create_on: Callable[..., None]
) -> Iterator[None]:
    """Writes the optimised model, if the options ask for one, and then hides that wish.

    A session with treadle cannot be saved. One without it is held to the basic level, since the
    higher ones bring operators that only ONNX Runtime's own CPU provider has.
    """
    with _saving:
        if options is not None and options.optimized_model_filepath:
            basic = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
            level = min(options.graph_optimization_level, basic, key=int)
            with _changed(options, "graph_optimization_level", level):
                create_on([_CPU])
            with _changed(options, "optimized_model_filepath", ""):
                yield
            return
    yield


@contextlib.contextmanager
def _changed(options: Any, name: str, value: object) -> Iterator[None]:
    original = getattr(options, name)
    setattr(options, name, value)
    try:
        yield
    finally:
        setattr(options, name, original)
