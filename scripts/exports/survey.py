"""Exports many more architectures than architectures.py, each through both of PyTorch's exporters.

Usage: survey.py OUT_FOLDER [NAME-torchscript | NAME-dynamo]...

This takes minutes, so it is for finding faults rather than for CI. A network that PyTorch cannot export, or that ONNX
Runtime cannot run at all three sizes, is reported and left out.
"""

import shutil
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch
import torchvision
import transformers
from architectures import ENCODER, VOCABULARY, Network, build, decoder, encoder, export, first_output
from architectures import tokens, translator, vision
from torch import Tensor, nn
from transformers import AutoConfig, AutoModel

TEXT = {"vocab_size": VOCABULARY, "pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2}
ONE_LAYER = ENCODER | {"num_hidden_layers": 1}
BOTH_SIDES = {"d_model": 32} | {
    f"{side}_{key}": value
    for side in ("encoder", "decoder")
    for key, value in (("layers", 1), ("attention_heads", 2), ("ffn_dim", 48))
}
WHOLE_TILES = ((2, 64, 96), (1, 128, 128), (3, 96, 64))


def text(kind: str, **settings: object) -> Network:
    return encoder(AutoConfig.for_model(kind, **(TEXT | ONE_LAYER | settings)))


def causal(kind: str, cached_heads: int = 2, **settings: object) -> Network:
    config = AutoConfig.for_model(kind, **(TEXT | ONE_LAYER | {"num_key_value_heads": cached_heads} | settings))
    return decoder(config, cached_heads, 16)


def image(kind: str, sizes: tuple[tuple[int, int, int], ...] = WHOLE_TILES, **settings: object) -> Network:
    module = AutoModel.from_config(AutoConfig.for_model(kind, **settings))
    return vision(module, sizes, lambda module, image: [module(image)[0]])


def audio(kind: str) -> Network:
    front = {"conv_dim": (16, 16, 16), "conv_stride": (5, 2, 2), "conv_kernel": (10, 3, 2)}
    config = AutoConfig.for_model(kind, num_conv_pos_embeddings=16, num_conv_pos_embedding_groups=4, **front, **ONE_LAYER)
    feeds = [{"input_values": torch.randn(size)} for size in ((2, 400), (1, 1603), (3, 777))]
    return Network(AutoModel.from_config(config), first_output, feeds, {"input_values": {0: "batch", 1: "samples"}})


def whisper() -> Network:
    config = transformers.WhisperConfig(max_source_positions=30, use_cache=False, **TEXT, **BOTH_SIDES)
    feeds = [
        {"input_features": torch.randn(batch, 80, 60), "decoder_input_ids": tokens(batch, length)["input_ids"]}
        for batch, length in ((2, 5), (1, 1), (3, 12))
    ]
    axes = {"input_features": {0: "batch"}, "decoder_input_ids": {0: "batch", 1: "length"}}
    return Network(AutoModel.from_config(config), first_output, feeds, axes)


def clip() -> Network:
    config = transformers.CLIPConfig(
        text_config=TEXT | ONE_LAYER, vision_config=ONE_LAYER | {"image_size": 32, "patch_size": 8}, projection_dim=24
    )
    feeds = [
        tokens(batch, length) | {"pixel_values": torch.randn(images, 3, 32, 32)}
        for batch, length, images in ((2, 9, 3), (1, 20, 1), (4, 5, 2))
    ]
    axes = dict.fromkeys(feeds[0], {0: "batch", 1: "length"}) | {"pixel_values": {0: "images"}}
    return Network(AutoModel.from_config(config), first_output, feeds, axes)


def detr() -> Network:
    backbone = transformers.ResNetConfig(embedding_size=8, hidden_sizes=[16, 24], depths=[1, 1])
    return image("detr", backbone_config=backbone, num_queries=7, **BOTH_SIDES)


def segformer() -> Network:
    stages = {"depths": [1, 1], "sr_ratios": [4, 2], "hidden_sizes": [16, 32], "num_attention_heads": [1, 2]}
    config = transformers.SegformerConfig(num_encoder_blocks=2, decoder_hidden_size=24, **stages)
    module = transformers.SegformerForSemanticSegmentation(config)
    return vision(module, call=lambda module, image: [module(image)[0]])


class UNet(nn.Module):
    """Pads the upsampled path to the size of the skipped one, so that it takes any image."""

    def __init__(self) -> None:
        super().__init__()
        self.top = nn.Sequential(nn.Conv2d(3, 8, 3, padding=1), nn.GroupNorm(2, 8), nn.SiLU())
        self.bottom = nn.Sequential(
            nn.MaxPool2d(2),
            nn.Conv2d(8, 16, 3, padding=1, padding_mode="reflect"),
            nn.InstanceNorm2d(16, affine=True),
            nn.PReLU(16),
            nn.ConvTranspose2d(16, 8, 2, 2),
        )
        self.head = nn.Sequential(nn.Conv2d(16, 8, 1), nn.PixelShuffle(2), nn.Upsample(scale_factor=2, mode="bilinear"))

    def forward(self, image: Tensor) -> Tensor:
        top = self.top(image)
        up = self.bottom(top)
        rows, columns = top.shape[2] - up.shape[2], top.shape[3] - up.shape[3]
        up = nn.functional.pad(up, [columns // 2, columns - columns // 2, rows // 2, rows - rows // 2])
        return self.head(torch.cat([top, up], 1))


NETWORKS: dict[str, Callable[[], Network]] = {
    "bert": partial(text, "bert"),
    "distilbert": partial(text, "distilbert", hidden_dim=96),
    "albert": partial(text, "albert", embedding_size=16),
    "deberta": partial(text, "deberta-v2", relative_attention=True, position_buckets=8, pos_att_type=["p2c", "c2p"]),
    "mpnet": partial(text, "mpnet"),
    "modernbert": partial(text, "modernbert", num_hidden_layers=2, local_attention=8),
    "roformer": partial(text, "roformer"),
    "convbert": partial(text, "convbert", embedding_size=64),
    "llama": partial(causal, "llama"),
    "mistral": partial(causal, "mistral", sliding_window=4),
    "qwen3": partial(causal, "qwen3", head_dim=16),
    "gemma2": partial(causal, "gemma2", head_dim=16, sliding_window=4, num_hidden_layers=2),
    "phi": partial(causal, "phi"),
    "phi3": partial(causal, "phi3"),
    "neox": partial(causal, "gpt_neox", 4),
    "opt": partial(causal, "opt", 4, ffn_dim=96),
    "bloom": partial(causal, "bloom", 4),
    "t5": lambda: translator(transformers.T5Config(d_model=64, d_kv=16, d_ff=96, num_layers=1, **TEXT)),
    "bart": lambda: translator(transformers.BartConfig(**TEXT, **BOTH_SIDES)),
    "whisper": whisper,
    "wav2vec2": partial(audio, "wav2vec2"),
    "wavlm": partial(audio, "wavlm"),
    "clip": clip,
    "dinov2": partial(image, "dinov2", image_size=48, patch_size=16, **ONE_LAYER),
    "swin": partial(image, "swin", embed_dim=16, depths=[2, 1], num_heads=[2, 2], window_size=5),
    "mobilevit": partial(image, "mobilevit", hidden_sizes=[16] * 3, neck_hidden_sizes=[8] * 6 + [24]),
    "detr": detr,
    "segformer": segformer,
    "unet": lambda: vision(UNet()),
    "shufflenet": lambda: vision(torchvision.models.ShuffleNetV2([2, 1, 1], [8, 16, 24, 32, 40], num_classes=10)),
    "densenet": lambda: vision(torchvision.models.DenseNet(8, (2, 2), 16, num_classes=10)),
    "squeezenet": lambda: vision(torchvision.models.SqueezeNet("1_1", num_classes=10)),
}
RECIPES = {
    f"{name}-{exporter}": partial(export, make, dynamo=exporter == "dynamo")
    for exporter in ("torchscript", "dynamo")
    for name, make in NETWORKS.items()
}

if __name__ == "__main__":
    if len(sys.argv) < 2 or not RECIPES.keys() >= set(sys.argv[2:]):
        sys.exit(f"usage: survey.py OUT_FOLDER [NAME...]\nnames: {' '.join(RECIPES)}")
    for wanted in sys.argv[2:] or RECIPES:
        folder = Path(sys.argv[1]) / wanted
        try:
            build(folder, RECIPES[wanted])
        except Exception as problem:
            shutil.rmtree(folder)
            print(f"left out {wanted}: {str(problem)[:300]!r}", flush=True)
