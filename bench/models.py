"""The benchmark's models: PyTorch networks with seeded weights, and their ONNX exports."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import torch
import torchvision
import transformers
from torch import Tensor, nn

# Fixed, so that every release of PyTorch writes the same operators.
OPSET = 20


class Bert(nn.Module):
    """BERT-base, from token ids and a padding mask to the last hidden state."""

    def __init__(self) -> None:
        super().__init__()
        self.encoder = transformers.BertModel(transformers.BertConfig(), add_pooling_layer=False)

    def forward(self, input_ids: Tensor, attention_mask: Tensor) -> Tensor:
        # Given a plain mask, transformers may read it on the host, which no CUDA graph can do.
        dtype = self.encoder.dtype
        bias = (1.0 - attention_mask[:, None, None, :].to(dtype)) * torch.finfo(dtype).min
        hidden: Tensor = self.encoder(input_ids, attention_mask=bias).last_hidden_state
        return hidden


class WhisperEncoder(nn.Module):
    """That of whisper-base, for 30 seconds of sound."""

    def __init__(self) -> None:
        super().__init__()
        config = transformers.WhisperConfig(
            d_model=512, encoder_layers=6, encoder_attention_heads=8, encoder_ffn_dim=2048
        )
        self.encoder = transformers.models.whisper.modeling_whisper.WhisperEncoder(config)

    def forward(self, features: Tensor) -> Tensor:
        hidden: Tensor = self.encoder(features).last_hidden_state
        return hidden


class RtDetrEncoder(nn.Module):
    """RT-DETR-R18's backbone and encoder. The coarsest feature map depends on all their layers."""

    def __init__(self) -> None:
        super().__init__()
        channels = [64, 128, 256, 512]
        backbone = transformers.RTDetrResNetConfig(
            depths=[2, 2, 2, 2], hidden_sizes=channels, layer_type="basic", out_indices=[2, 3, 4]
        )
        config = transformers.RTDetrConfig(
            backbone_config=backbone, encoder_in_channels=channels[1:], hidden_expansion=0.5
        )
        self.backbone = transformers.RTDetrResNetBackbone(backbone)
        detector = transformers.RTDetrModel(config)
        self.projections, self.encoder = detector.encoder_input_proj, detector.encoder

    def forward(self, image: Tensor) -> Tensor:
        maps = zip(self.projections, self.backbone(image).feature_maps, strict=True)
        encoded: list[Tensor] = self.encoder([project(x) for project, x in maps]).last_hidden_state
        return encoded[-1]


class Srvgg(nn.Module):
    """Real-ESRGAN's compact upscaler: four times, with 16 layers of 64 channels."""

    def __init__(self) -> None:
        super().__init__()
        self.body = nn.Sequential()
        for channels in [3] + [64] * 16:
            self.body.extend([nn.Conv2d(channels, 64, 3, padding=1), nn.PReLU(64)])
            nn.init.kaiming_normal_(self.body[-2].weight, 0.25)  # Else the signal dies out.
        self.body.extend([nn.Conv2d(64, 3 * 4 * 4, 3, padding=1), nn.PixelShuffle(4)])

    def forward(self, image: Tensor) -> Tensor:
        larger: Tensor = self.body(image) + nn.functional.interpolate(image, scale_factor=4)
        return larger


def random_images(batch: int, side: int = 224) -> dict[str, Tensor]:
    """Coarse blotches under fine noise. Pure noise would look all alike after global pooling."""
    blotches = nn.functional.interpolate(torch.randn(batch, 3, 4, 4), side, mode="bilinear")
    return {"image": blotches + 0.5 * torch.randn(batch, 3, side, side)}


def random_spectrograms(batch: int) -> dict[str, Tensor]:
    return {"features": torch.randn(batch, 80, 3000)}


def random_tokens(batch: int) -> dict[str, Tensor]:
    """Sequences of 128 tokens, each ending in some padding."""
    lengths = torch.randint(96, 128, (batch, 1))
    return {
        "input_ids": torch.randint(30000, (batch, 128)),
        "attention_mask": (torch.arange(128) < lengths).long(),
    }


@dataclass(frozen=True)
class Model:
    """A network and the kind of input that it takes."""

    name: str
    architecture: Callable[[], nn.Module]
    random_inputs: Callable[[int], dict[str, Tensor]]

    def inputs(self, batch: int, seed: int) -> dict[str, Tensor]:
        """The same inputs for the same seed, in the order of the network's arguments."""
        torch.manual_seed(seed)
        return self.random_inputs(batch)

    def network(self) -> nn.Module:
        """The network in evaluation mode, with the same weights each time."""
        torch.manual_seed(0)
        network = self.architecture().eval().requires_grad_(False)
        _vary_constant_parameters(network)
        _measure_batch_norms(network, self.random_inputs(16))
        return network

    def export(self, batch: int, cache: Path) -> Path:
        """The network as an ONNX file under `cache`, written unless it is there already."""
        path = cache / _recipe_digest() / f"batch_{batch}" / f"{self.name}.onnx"
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            unfinished = path.with_suffix(".partial.onnx")
            inputs = self.inputs(batch, seed=0)
            torch.onnx.export(
                self.network(),
                tuple(inputs.values()),
                unfinished,
                input_names=list(inputs),
                output_names=["output"],
                opset_version=OPSET,
                dynamo=True,
                external_data=False,
                verbose=False,
            )
            unfinished.rename(path)
        return path


MODELS = {
    model.name: model
    for model in (
        Model("mobilenet_v2", torchvision.models.mobilenet_v2, random_images),
        Model("efficientnet_b0", torchvision.models.efficientnet_b0, random_images),
        Model("resnet50", torchvision.models.resnet50, random_images),
        Model("vit_b_32", torchvision.models.vit_b_32, random_images),
        Model("bert_base", Bert, random_tokens),
        Model("whisper_encoder", WhisperEncoder, random_spectrograms),
        Model("swin_t", torchvision.models.swin_t, random_images),
        Model("rt_detr_r18", RtDetrEncoder, partial(random_images, side=640)),
        Model("srvgg_x4", Srvgg, partial(random_images, side=256)),
    )
}


def _vary_constant_parameters(network: nn.Module) -> None:
    """Adds noise to whatever starts as all zeros or all ones, so that leaving it out would show."""
    for parameter in network.parameters():
        if parameter.min() == parameter.max():
            parameter.add_(torch.randn_like(parameter), alpha=0.05)


def _measure_batch_norms(network: nn.Module, inputs: dict[str, Tensor]) -> None:
    """Takes each batch norm's statistics from data. With the defaults, the signal dies out."""
    norms = [module for module in network.modules() if isinstance(module, nn.BatchNorm2d)]
    if not norms:
        return
    for norm in norms:
        norm.momentum = 1.0
        norm.train()
    network(*inputs.values())
    network.eval()


def _recipe_digest() -> str:
    """Changes with anything that changes an export, so that a stale one is never used."""
    versions = f"{torch.__version__} {torchvision.__version__} {transformers.__version__}"
    return hashlib.sha256(Path(__file__).read_bytes() + versions.encode()).hexdigest()[:12]
