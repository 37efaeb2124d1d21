"""InferenceSession, and what it tells of its model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np

from treadle import Session, TensorInfo
from treadle._arrays import Array
from treadle._model import Model, ModelArgument, load_model
from treadle._names import require_names
from treadle._options import Options, native_options
from treadle.compat._unused import merge_options, report_unused
from treadle.compat.onnxruntime._binding import IOBinding
from treadle.compat.onnxruntime._errors import (
    WHILE_LOADING,
    WHILE_RUNNING,
    InvalidArgument,
    translated,
)
from treadle.compat.onnxruntime._options import (
    RunOptions,
    SessionOptions,
    unused_run_options,
    unused_session_options,
)
from treadle.compat.onnxruntime._providers import (
    ProviderOptions,
    Providers,
    options_for,
    providers_for,
)
from treadle.compat.onnxruntime._termination import EndableRuns
from treadle.compat.onnxruntime._values import OrtValue, type_name

_NO_VERSION = 2**63 - 1
_NO_COUNTERPART = "treadle has no such setting"


@dataclass(frozen=True)
class NodeArg:
    name: str
    type: str
    shape: list[int | str | None]


@dataclass(frozen=True)
class ModelMetadata:
    producer_name: str
    graph_name: str
    graph_description: str
    domain: str
    description: str
    version: int
    custom_metadata_map: dict[str, str]


class InferenceSession:
    """Runs one model. Further keywords are the options of treadle.Session."""

    def __init__(
        self,
        path_or_bytes: ModelArgument,
        sess_options: SessionOptions | None = None,
        providers: Providers | None = None,
        provider_options: ProviderOptions | None = None,
        disabled_optimizers: Sequence[str] | None = None,
        **options: Unpack[Options],
    ) -> None:
        self._session_options = sess_options or SessionOptions()
        self._options = options
        self._reported_run_options: set[str] = set()
        unused = unused_session_options(self._session_options)
        if disabled_optimizers:
            unused.append("disabled_optimizers")
        for name in unused:
            report_unused([name], _NO_COUNTERPART)
        self._sizes = dict(self._session_options._free_dimensions)
        with translated(WHILE_LOADING):
            model = _with_sizes(load_model(path_or_bytes), self._sizes)
        self._open(model, providers, provider_options)
        self._input_types = {info.name: info.dtype for info in self._session.inputs}

    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        run_options: RunOptions | None = None,
    ) -> list[Array]:
        """The outputs of these names, or all of them."""
        with translated(WHILE_RUNNING):
            outputs = self._compute(input_feed, run_options)
        if unknown := [name for name in output_names or () if name not in outputs]:
            raise InvalidArgument(f"there is no output '{unknown[0]}'; there are {list(outputs)}")
        return [outputs[name] for name in output_names or outputs]

    def run_with_ort_values(
        self,
        output_names: Sequence[str] | None,
        input_dict_ort_values: Mapping[str, OrtValue],
        run_options: RunOptions | None = None,
    ) -> list[OrtValue]:
        return [OrtValue(x) for x in self.run(output_names, input_dict_ort_values, run_options)]

    def io_binding(self) -> IOBinding:
        return IOBinding(self)

    def run_with_iobinding(
        self, iobinding: IOBinding, run_options: RunOptions | None = None
    ) -> None:
        iobinding._run(self, run_options)

    def get_inputs(self) -> list[NodeArg]:
        return [_node_arg(info, self._sizes) for info in self._session.inputs]

    def get_outputs(self) -> list[NodeArg]:
        return [_node_arg(info, self._sizes) for info in self._session.outputs]

    def get_modelmeta(self) -> ModelMetadata:
        fields = self._session._model.native.metadata()
        return ModelMetadata(
            producer_name=fields["producer"],
            graph_name=fields["graph_name"],
            graph_description=fields["graph_description"],
            domain=fields["domain"],
            description=fields["description"],
            version=_NO_VERSION if fields["version"] is None else fields["version"],
            custom_metadata_map=fields["properties"],
        )

    def get_session_options(self) -> SessionOptions:
        return self._session_options

    def get_providers(self) -> list[str]:
        return list(self.get_provider_options())

    def get_provider_options(self) -> dict[str, dict[str, str]]:
        return providers_for(native_options(self._session._options).backends)

    def set_providers(
        self,
        providers: Providers | None = None,
        provider_options: ProviderOptions | None = None,
    ) -> None:
        self._open(self._session._model, providers, provider_options)

    def _open(
        self, model: Model, providers: Providers | None, options: ProviderOptions | None
    ) -> None:
        with translated(WHILE_LOADING):
            self._session = Session._open(model, self._keywords(providers, options))
        self._endable_runs = EndableRuns(self._session)

    def _compute(self, given: Mapping[str, Any], options: RunOptions | None) -> dict[str, Array]:
        require_names(given, "arrays")
        if missing := [name for name in self._input_types if name not in given]:
            raise InvalidArgument(f"the inputs {missing} are missing from {list(given)}")
        feed = {name: self._typed(name, value) for name, value in given.items()}
        if options is None:
            return self._session.run(feed)
        self._report_once(options)
        return self._endable_runs.run(feed, options._termination)

    def _keywords(self, providers: Providers | None, options: ProviderOptions | None) -> Options:
        threads = max(self._session_options.intra_op_num_threads, 0)
        keywords = merge_options(
            {
                "intra_op_num_threads": {"threads": threads or None},
                "the providers and their device_id": options_for(providers, options),
                "the keywords": self._options,
            }
        )
        # Providers only offer devices: each node still goes where it is cheapest.
        is_offer = keywords.get("backends") and not self._options.get("backends")
        return {"placement": "cost", **keywords} if is_offer else keywords

    def _report_once(self, options: RunOptions) -> None:
        names = set(unused_run_options(options)) - self._reported_run_options
        self._reported_run_options |= names
        report_unused(sorted(names), _NO_COUNTERPART)

    def _typed(self, name: str, value: Any) -> Any:
        """Nested lists have no type of their own, so they take the input's."""
        if not isinstance(value, list) or name not in self._input_types:
            return value
        try:
            return np.array(value, self._input_types[name])
        except (TypeError, ValueError, OverflowError) as error:
            raise InvalidArgument(f"input '{name}' is not an array of its type: {error}") from error


def _node_arg(info: TensorInfo, sizes: Mapping[str, int]) -> NodeArg:
    return NodeArg(info.name, type_name(info.dtype), _fixed(info.shape or (), sizes))


def _with_sizes(model: Model, sizes: Mapping[str, int]) -> Model:
    """Fixes the inputs' free axes of those names."""
    declared = {name: shape for name, _, shape, *_ in model.native.inputs() if shape}
    affected = {name: shape for name, shape in declared.items() if sizes.keys() & shape}
    shapes = {name: _fixed(shape, sizes) for name, shape in affected.items()}
    return model.with_input_shapes(shapes) if shapes else model


def _fixed(shape: Sequence[int | str | None], sizes: Mapping[str, int]) -> list[int | str | None]:
    return [sizes.get(axis, axis) if isinstance(axis, str) else axis for axis in shape]
