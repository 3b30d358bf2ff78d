"""Exports small, seeded networks of well-known architectures, with ONNX Runtime's outputs, for `weft check`.

Usage: architectures.py OUT_FOLDER [NAME...]

Nothing is downloaded. The `minilm-` ones start from the MiniLM in $WEFT_CACHE/models (by default ~/.cache/weft-dev).
"""

import json
import logging
import os
import shutil
import sys
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import torch
import torchvision
import transformers
from torch import Tensor, nn

Feed = dict[str, Tensor]

MINILM = Path(os.environ.get("WEFT_CACHE", Path.home() / ".cache/weft-dev")) / "models/minilm"

VOCABULARY = 200
TOKEN_AXES = {0: "batch", 1: "length"}
ENCODER = {"hidden_size": 64, "num_hidden_layers": 2, "num_attention_heads": 4, "intermediate_size": 96}

# The absolute tolerance as a share of the largest value of the first output.
TOLERANCE = 1e-4


@dataclass(frozen=True)
class Network:
    """`call` takes the module and a feed. The first feed is traced, so none of its free sizes may be 0 or 1."""

    module: nn.Module
    call: Callable[[nn.Module, Feed], Sequence[Tensor]]
    feeds: list[Feed]
    axes: dict[str, dict[int, str]]


class Positional(nn.Module):
    """Takes and gives nothing but tensors, as the exporters want."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.module, self.call, self.names = network.module, network.call, list(network.feeds[0])

    def forward(self, *tensors: Tensor) -> tuple[Tensor, ...]:
        return tuple(self.call(self.module, dict(zip(self.names, tensors))))


def tokens(batch: int, length: int, seen: int = 0) -> Feed:
    """Each row has more padding than the one before."""
    mask = torch.arange(seen + length) < seen + length - torch.arange(batch)[:, None] * length // (2 * batch)
    return {"input_ids": torch.randint(3, VOCABULARY, (batch, length)), "attention_mask": mask.long()}


def first_output(module: nn.Module, feed: Feed) -> list[Tensor]:
    return [module(**feed)[0]]


def encoder(config: transformers.PretrainedConfig) -> Network:
    feeds = [tokens(2, 9), tokens(1, 37), tokens(3, 20)]
    return Network(transformers.AutoModel.from_config(config), first_output, feeds, dict.fromkeys(feeds[0], TOKEN_AXES))


def translator(config: transformers.PretrainedConfig) -> Network:
    def feed(batch: int, length: int, target: int) -> Feed:
        return tokens(batch, length) | {"decoder_input_ids": tokens(batch, target)["input_ids"]}

    config.use_cache = False
    axes = {"input_ids": TOKEN_AXES, "attention_mask": TOKEN_AXES, "decoder_input_ids": {0: "batch", 1: "target"}}
    module = transformers.AutoModelForSeq2SeqLM.from_config(config)
    return Network(module, first_output, [feed(2, 9, 5), feed(1, 37, 1), feed(3, 20, 11)], axes)


def decoder(config: transformers.PretrainedConfig, cached_heads: int, head_size: int) -> Network:
    """A language model that takes and returns its keys and values."""
    layers = range(config.num_hidden_layers)
    caches = [f"past.{layer}.{kind}" for layer in layers for kind in ("key", "value")]

    def feed(batch: int, length: int, seen: int) -> Feed:
        past = {name: torch.randn(batch, cached_heads, seen, head_size) for name in caches}
        return tokens(batch, length, seen) | {"position_ids": seen + torch.arange(length).repeat(batch, 1)} | past

    def call(module: nn.Module, given: Feed) -> list[Tensor]:
        cache = transformers.DynamicCache()
        for layer in layers:
            cache.update(given[f"past.{layer}.key"], given[f"past.{layer}.value"], layer)
        logits = module(**{name: given[name] for name in given if name not in caches}, past_key_values=cache).logits
        return [logits, *(tensor for layer in cache.layers for tensor in (layer.keys, layer.values))]

    axes = {"input_ids": TOKEN_AXES, "attention_mask": {0: "batch", 1: "total"}, "position_ids": TOKEN_AXES}
    axes |= dict.fromkeys(caches, {0: "batch", 2: "seen"})
    module = transformers.AutoModelForCausalLM.from_config(config)
    return Network(module, call, [feed(2, 3, 5), feed(1, 1, 30), feed(3, 17, 0)], axes)


def vision(
    module: nn.Module,
    sizes: Sequence[tuple[int, int, int]] = ((2, 64, 96), (1, 128, 128), (3, 75, 101)),
    call: Callable[[nn.Module, Tensor], Sequence[Tensor]] = lambda module, image: [module(image)],
) -> Network:
    """Batch norms are calibrated, so that signals keep their scale. A size that never changes is fixed."""
    feeds = [{"image": torch.randn(batch, 3, height, width)} for batch, height, width in sizes]
    for layer in module.modules():
        if isinstance(layer, nn.BatchNorm2d):
            layer.momentum = 1.0
    with torch.no_grad():
        call(module.train(), torch.randn(8, *feeds[0]["image"].shape[1:]))
    names = {0: "batch", 2: "height", 3: "width"}
    free = {axis: name for axis, name in names.items() if len({feed["image"].shape[axis] for feed in feeds}) > 1}
    return Network(module, lambda module, feed: call(module, feed["image"]), feeds, {"image": free})


def roberta() -> Network:
    return encoder(transformers.RobertaConfig(vocab_size=VOCABULARY, **ENCODER))


def gpt2() -> Network:
    return decoder(transformers.GPT2Config(vocab_size=VOCABULARY, n_embd=64, n_layer=2, n_head=4), 4, 16)


def qwen2() -> Network:
    return decoder(transformers.Qwen2Config(vocab_size=VOCABULARY, num_key_value_heads=2, **ENCODER), 2, 16)


def t5() -> Network:
    return translator(transformers.T5Config(vocab_size=VOCABULARY, d_model=64, d_kv=16, d_ff=96, num_layers=1))


def vit() -> Network:
    module = transformers.ViTModel(transformers.ViTConfig(image_size=48, patch_size=8, **ENCODER))
    return vision(module, [(2, 48, 48), (1, 48, 48), (3, 48, 48)], lambda module, image: [module(image)[0]])


def efficientnet() -> Network:
    block = torchvision.models.efficientnet.MBConvConfig
    blocks = [block(1, 3, 1, 16, 8, 1), block(6, 3, 2, 8, 16, 2), block(6, 5, 2, 16, 24, 2)]
    return vision(torchvision.models.EfficientNet(blocks, dropout=0.0, num_classes=10))


def convnext() -> Network:
    block = torchvision.models.convnext.CNBlockConfig
    return vision(torchvision.models.ConvNeXt([block(24, 48, 1), block(48, None, 2)], layer_scale=0.5, num_classes=10))


def recurrent(kind: type[nn.RNNBase], width: int, bidirectional: bool) -> Network:
    module = kind(width, width, num_layers=2, batch_first=True, bidirectional=bidirectional)
    feeds = [{"x": torch.randn(batch, length, width)} for batch, length in ((2, 9), (1, 100), (16, 50), (3, 1))]
    return Network(module, lambda module, feed: [module(feed["x"])[0]], feeds, {"x": TOKEN_AXES})


class GreedyDecoder(nn.Module):
    """When scripted, it has a loop that its data ends, a branch and a growing list."""

    def __init__(self) -> None:
        super().__init__()
        self.embedding, self.mix, self.head = nn.Embedding(20, 32), nn.Linear(64, 32), nn.Linear(32, 20)

    def forward(self, state: Tensor) -> tuple[Tensor, Tensor]:
        token = torch.zeros(state.size(0), dtype=torch.int64)
        scores: list[Tensor] = []
        total = torch.zeros(())
        while bool(total < 12):
            state = torch.tanh(self.mix(torch.cat([state, self.embedding(token)], 1)))
            if bool(state.sum() > 0):
                state = -state
            scores.append(self.head(state))
            token = scores[-1].argmax(1)
            total = total + 0.5 + state.abs().max()
        return torch.stack(scores, 1), token


def scripted_loop(folder: Path) -> None:
    states = [torch.randn(batch, 32) for batch in (2, 1, 7)]
    module = torch.jit.script(GreedyDecoder().eval())
    axes = {"state": {0: "batch"}}
    torch.onnx.export(module, (states[0],), folder / "model.onnx", input_names=["state"], dynamic_axes=axes, dynamo=False)
    write_cases(folder, [{"state": state.numpy()} for state in states])


def faster_rcnn() -> Network:
    backbone = nn.Sequential(nn.Conv2d(3, 8, 5, 4), nn.ReLU(), nn.Conv2d(8, 16, 3, 2))
    backbone.out_channels = 16
    detection = torchvision.models.detection
    module = detection.FasterRCNN(
        backbone,
        min_size=96,
        max_size=160,
        rpn_anchor_generator=detection.rpn.AnchorGenerator(((16, 32),), ((0.5, 1.0),)),
        rpn_post_nms_top_n_test=30,
        box_roi_pool=torchvision.ops.MultiScaleRoIAlign(["0"], 3, 2),
        box_head=detection.faster_rcnn.TwoMLPHead(16 * 9, 32),
        box_predictor=detection.faster_rcnn.FastRCNNPredictor(32, 4),
    )
    feeds = [{"image": torch.rand(3, height, width)} for height, width in ((96, 128), (120, 100), (75, 101))]
    axes = {"image": {1: "height", 2: "width"}}
    return Network(module, lambda module, feed: list(module([feed["image"]])[0].values()), feeds, axes)


def write_cases(
    folder: Path, feeds: list[dict[str, np.ndarray]], options: onnxruntime.SessionOptions | None = None
) -> None:
    session = onnxruntime.InferenceSession(folder / "model.onnx", options)
    largest = 0.0
    for number, feed in enumerate(feeds):
        case = folder / f"test_data_set_{number}"
        case.mkdir()
        inputs = {port.name: feed[port.name] for port in session.get_inputs()}
        outputs = session.run(None, inputs)
        largest = max(largest, float(np.abs(outputs[0]).max()))
        for kind, values in (("input", inputs.values()), ("output", outputs)):
            for index, value in enumerate(values):
                onnx.save_tensor(onnx.numpy_helper.from_array(value), case / f"{kind}_{index}.pb")
    (folder / "data.json").write_text(json.dumps({"rtol": 1e-3, "atol": TOLERANCE * largest}))


def export(make: Callable[[], Network], folder: Path, dynamo: bool, opset: int | None = None) -> None:
    network = make()
    with torch.no_grad():
        # A fresh network has biases of 0 and gains of 1, which would hide one that is misapplied.
        for parameter in network.module.parameters():
            parameter += torch.randn_like(parameter) * (0.1 if parameter.ndim == 1 else 0.03)
    traced = network.feeds[0]
    arguments = (Positional(network).eval(), tuple(traced.values()), folder / "model.onnx")
    if dynamo:
        free = (tuple(network.axes[name] for name in traced),)
        torch.onnx.export(*arguments, input_names=list(traced), opset_version=opset, dynamic_shapes=free, verbose=False)
    else:
        torch.onnx.export(
            *arguments, input_names=list(traced), opset_version=opset, dynamic_axes=network.axes, dynamo=False
        )
    write_cases(folder, [{name: tensor.numpy() for name, tensor in feed.items()} for feed in network.feeds])


def minilm_feeds() -> list[dict[str, np.ndarray]]:
    cases = [map(onnx.load_tensor, MINILM.glob(f"test_data_set_{number}/input_*.pb")) for number in (0, 1, 3)]
    return [{tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in case} for case in cases]


def float16_minilm(folder: Path) -> None:
    from onnxruntime.transformers.float16 import convert_float_to_float16

    onnx.save(convert_float_to_float16(onnx.load(MINILM / "model.onnx")), folder / "model.onnx")
    # ONNX Runtime 1.24 fails to load this model with all its optimisations.
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    write_cases(folder, minilm_feeds(), options)


def optimized_minilm(folder: Path) -> None:
    from onnxruntime.transformers import optimizer

    optimized = optimizer.optimize_model(str(MINILM / "model.onnx"), "bert", num_heads=12, hidden_size=384)
    optimized.save_model_to_file(str(folder / "model.onnx"))
    write_cases(folder, minilm_feeds())


RECIPES: dict[str, Callable[[Path], None]] = {
    "roberta-torchscript": partial(export, roberta, dynamo=False),
    "gpt2-torchscript": partial(export, gpt2, dynamo=False),
    "t5-torchscript": partial(export, t5, dynamo=False),
    "efficientnet-torchscript": partial(export, efficientnet, dynamo=False),
    "lstm-torchscript": partial(export, partial(recurrent, nn.LSTM, 128, bidirectional=True), dynamo=False),
    "gru-torchscript": partial(export, partial(recurrent, nn.GRU, 256, bidirectional=False), dynamo=False),
    "faster-rcnn-torchscript": partial(export, faster_rcnn, dynamo=False, opset=17),
    "loop-torchscript": scripted_loop,
    "vit-dynamo": partial(export, vit, dynamo=True),
    "convnext-dynamo": partial(export, convnext, dynamo=True),
    # From opset 23 on, this exporter writes Attention, RotaryEmbedding and RMSNormalization.
    "qwen2-dynamo": partial(export, qwen2, dynamo=True, opset=23),
    "minilm-optimized": optimized_minilm,
    "minilm-float16": float16_minilm,
}


def build(folder: Path, recipe: Callable[[Path], None]) -> None:
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    onnxruntime.set_default_logger_severity(3)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    torch.manual_seed(0)
    recipe(folder)
    print(folder, flush=True)


if __name__ == "__main__":
    if len(sys.argv) < 2 or not RECIPES.keys() >= set(sys.argv[2:]):
        sys.exit(f"usage: architectures.py OUT_FOLDER [NAME...]\nnames: {' '.join(RECIPES)}")
    for wanted in sys.argv[2:] or RECIPES:
        build(Path(sys.argv[1]) / wanted, RECIPES[wanted])
