"""treadle and its peers behind one interface, each from host memory to host memory."""

import copy
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Protocol

import onnxruntime
import torch
import torch._inductor.config
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_weights

import treadle
from common import Array, onnx_runtime_session
from timing import median_milliseconds


class Runner(Protocol):
    """A model that is ready to run."""

    name: str

    def bind(self, inputs: Mapping[str, Tensor]) -> Callable[[], Array]:
        """A function that computes the output for `inputs`. It is valid until the next bind."""


class Treadle:
    """A treadle session, used as any program would use it."""

    name = "treadle"

    def __init__(self, path: Path, backends: list[str], threads: int, half: bool = False) -> None:
        self._session = treadle.Session(
            path, backends=backends, threads=threads, fp16=half, fast_math=half
        )

    def devices(self) -> list[treadle.Device]:
        """The devices that compute some of the model."""
        used = {(step["backend"], step["device"]) for step in self._session.plan()["steps"]}
        return [device for device in treadle.devices() if (device.backend, device.name) in used]

    def bind(self, inputs: Mapping[str, Tensor]) -> Callable[[], Array]:
        """The input and the output are in pinned memory, as the GPU peer's are."""
        execution = self._session.execution()
        for name, tensor in inputs.items():
            execution.allocate(name, tensor.shape)[...] = tensor.numpy()
        output = execution.allocate("output")

        def run() -> Array:
            execution.run()
            return output

        return run


class OnnxRuntime:
    """ONNX Runtime's CPU provider, with all of its optimisations."""

    name = f"ONNX Runtime {onnxruntime.__version__}"

    def __init__(self, path: Path, threads: int) -> None:
        self._session = onnx_runtime_session(path, threads)

    def bind(self, inputs: Mapping[str, Tensor]) -> Callable[[], Array]:
        arrays = {name: tensor.numpy() for name, tensor in inputs.items()}
        return lambda: self._session.run(None, arrays)[0]


class CudaGraph:
    """One PyTorch CUDA graph that uploads pinned inputs, computes and downloads the output."""

    def __init__(
        self,
        network: nn.Module,
        inputs: Mapping[str, Tensor],
        layout: torch.memory_format,
        is_compiled: bool = False,
    ) -> None:
        self.name = f"PyTorch {torch.__version__} {'compiled ' * is_compiled}CUDA graph"
        # The graph holds addresses only, so the tensors behind them must be kept alive here.
        self._network = copy.deepcopy(network).to("cuda", memory_format=layout)
        if is_compiled:
            self._network.compile(dynamic=False)
        dtype = next(network.parameters()).dtype  # A float16 network gets its input in float16 too.
        self._inputs = {
            name: (tensor.to(dtype) if tensor.is_floating_point() else tensor).pin_memory()
            for name, tensor in inputs.items()
        }
        self._layout = layout
        self._stream = torch.cuda.Stream()
        with torch.no_grad(), torch.cuda.stream(self._stream):
            torch.cuda.synchronize()
            for _ in range(3):  # cuDNN searches for its kernels here; it cannot while capturing.
                output = self._compute()
            self._output = torch.empty(output.shape, dtype=output.dtype, pin_memory=True)
            self._graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(self._graph, stream=self._stream):
                self._output.copy_(self._compute(), non_blocking=True)

    def _compute(self) -> Tensor:
        output: Tensor = self._network(*map(self._upload, self._inputs.values()))
        return output

    def _upload(self, tensor: Tensor) -> Tensor:
        tensor = tensor.to("cuda", non_blocking=True)
        return tensor.contiguous(memory_format=self._layout) if tensor.dim() == 4 else tensor

    def bind(self, inputs: Mapping[str, Tensor]) -> Callable[[], Array]:
        for name, tensor in inputs.items():
            self._inputs[name].copy_(tensor)
        stream = torch.cuda.current_stream()
        output: Array = self._output.numpy()

        def run() -> Array:
            self._graph.replay()
            stream.synchronize()
            return output

        return run


def fold_batch_norms(network: nn.Module, inputs: Mapping[str, Tensor]) -> None:
    """Into the convolutions that feed them. A run shows those, as not every network traces."""
    results: dict[nn.Module, Tensor] = {}
    pairs: dict[nn.Module, nn.Module] = {}

    def watch(module: nn.Module, arguments: tuple[Tensor, ...], result: Tensor) -> None:
        if isinstance(module, nn.Conv2d):
            results[module] = result
        elif isinstance(module, nn.BatchNorm2d):
            pairs.update((module, conv) for conv, x in results.items() if x is arguments[0])

    if any(isinstance(module, nn.BatchNorm2d) for module in network.modules()):
        with nn.modules.module.register_module_forward_hook(watch):
            network(*inputs.values())
    for name, norm in list(network.named_modules()):
        if conv := pairs.get(norm):
            statistics = norm.running_mean, norm.running_var, norm.eps, norm.weight, norm.bias
            conv.weight, conv.bias = fuse_conv_bn_weights(conv.weight, conv.bias, *statistics)
            network.set_submodule(name, nn.Identity())


def fastest_cuda_graph(network: nn.Module, inputs: Mapping[str, Tensor], half: bool) -> CudaGraph:
    """PyTorch at its best, with batch norms folded. In true float32 it gets the faster layout. In
    float16 it is compiled with frozen weights, channels-last."""
    torch.backends.cuda.matmul.allow_tf32 = False
    torch.backends.cudnn.allow_tf32 = False
    torch.backends.cudnn.benchmark = True
    fold_batch_norms(network, inputs)
    if half:
        with torch._inductor.config.patch(freezing=True):
            return CudaGraph(network.half(), inputs, torch.channels_last, is_compiled=True)
    layouts = [torch.contiguous_format]
    if any(tensor.dim() == 4 for tensor in inputs.values()):
        layouts.append(torch.channels_last)
    graphs = [CudaGraph(network, inputs, layout) for layout in layouts]
    times = median_milliseconds([graph.bind(inputs) for graph in graphs], seconds=0.5)
    return graphs[times.index(min(times))]
