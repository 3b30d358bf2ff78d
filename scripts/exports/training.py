"""Trains small exported networks for twenty steps in PyTorch and with `weft train`, and compares the weights.

Usage: training.py OUT_FOLDER WEFT_COMMAND...

The trained module is exported like the fresh one, so the two files name and lay out their weights alike.
"""

import copy
import logging
import subprocess
import sys
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import torch
import transformers
from torch import Tensor, nn

BATCH = 16
EPOCHS = 2
# Ten batches in an epoch, of which the last is short.
EXAMPLES = 10 * BATCH - 5
CLASSES = 5
TOLERANCE = 1e-4


@dataclass(frozen=True)
class Task:
    """`flags` say to Weft what `optimizer` says to PyTorch. An integer target means cross-entropy."""

    module: nn.Module
    inputs: dict[str, Tensor]
    target: Tensor
    optimizer: Callable[..., torch.optim.Optimizer]
    flags: str
    folds_constants: bool = True


def cnn(batch_statistics: bool) -> Task:
    module = nn.Sequential(
        *(nn.Conv2d(3, 8, 3, padding=1), nn.BatchNorm2d(8), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Conv2d(8, 12, 3, padding=1, stride=2), nn.BatchNorm2d(12), nn.ReLU(), nn.AvgPool2d(2)),
        *(nn.Flatten(), nn.Linear(48, 24), nn.ReLU(), nn.Linear(24, CLASSES)),
    )
    images, labels = torch.randn(EXAMPLES, 3, 16, 16), torch.randint(CLASSES, (EXAMPLES,))
    with torch.no_grad():
        # So that the running statistics are not 0 and 1.
        module(images)
    optimizer = partial(torch.optim.SGD, lr=0.02, momentum=0.9)
    flags = "--optimizer sgd --lr 0.02 --momentum 0.9"
    # Folding would merge each norm into its convolution, whose weights would then move differently.
    return Task(module.train(batch_statistics), {"image": images}, labels, optimizer, flags, folds_constants=False)


class Classifier(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4, "intermediate_size": 48}
        # PyTorch gives the row of a padding token no gradient, which an ONNX file cannot say.
        config = transformers.BertConfig(vocab_size=50, num_labels=CLASSES, pad_token_id=None, **sizes)
        self.bert = transformers.BertForSequenceClassification(config)

    def forward(self, input_ids: Tensor, attention_mask: Tensor) -> Tensor:
        return self.bert(input_ids, attention_mask).logits


def transformer() -> Task:
    mask = torch.arange(12) < torch.randint(4, 13, (EXAMPLES, 1))
    inputs = {"input_ids": torch.randint(50, (EXAMPLES, 12)), "attention_mask": mask.long()}
    labels = torch.randint(CLASSES, (EXAMPLES,))
    return Task(Classifier().eval(), inputs, labels, partial(torch.optim.SGD, lr=0.1), "--optimizer sgd --lr 0.1")


def regression(optimizer: type[torch.optim.Adam], name: str) -> Task:
    module = nn.Sequential(nn.Linear(7, 20), nn.Tanh(), nn.Linear(20, 3)).eval()
    inputs, target = {"x": torch.randn(EXAMPLES, 7)}, torch.randn(EXAMPLES, 3)
    return Task(module, inputs, target, partial(optimizer, lr=0.01), f"--loss mse --optimizer {name} --lr 0.01")


TASKS: dict[str, Callable[[], Task]] = {
    "cnn": partial(cnn, batch_statistics=False),
    "cnn-batch-statistics": partial(cnn, batch_statistics=True),
    "transformer": transformer,
    "regression-adam": partial(regression, torch.optim.Adam, "adam"),
    "regression-adamw": partial(regression, torch.optim.AdamW, "adamw"),
}


def export(task: Task, file: Path) -> None:
    free = {0: "batch", 1: "length"} if "input_ids" in task.inputs else {0: "batch"}
    torch.onnx.export(
        copy.deepcopy(task.module),
        tuple(tensor[:BATCH] for tensor in task.inputs.values()),
        file,
        input_names=list(task.inputs),
        dynamic_axes=dict.fromkeys(task.inputs, free),
        training=torch.onnx.TrainingMode.PRESERVE,
        do_constant_folding=task.folds_constants,
        dynamo=False,
    )
    # Tracing in training mode has moved the copy's running statistics by one more batch.
    model, statistics = onnx.load(file), dict(task.module.named_buffers())
    for tensor in model.graph.initializer:
        if tensor.name in statistics:
            tensor.CopyFrom(onnx.numpy_helper.from_array(statistics[tensor.name].numpy(), tensor.name))
    onnx.save(model, file)


def train(task: Task) -> None:
    loss = nn.functional.mse_loss if task.target.is_floating_point() else nn.functional.cross_entropy
    optimizer = task.optimizer(task.module.parameters())
    for _ in range(EPOCHS):
        for *inputs, target in zip(*(tensor.split(BATCH) for tensor in (*task.inputs.values(), task.target))):
            optimizer.zero_grad()
            loss(task.module(*inputs), target).backward()
            optimizer.step()


def distance(first: Path, second: Path) -> float:
    """The largest difference between two files' weights and running statistics, or NaN."""
    one, other = (
        {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in onnx.load(file).graph.initializer}
        for file in (first, second)
    )
    return float(np.max([np.abs(one[name] - other[name]).max() for name in one]))


def compare(name: str, folder: Path, weft: list[str]) -> bool:
    torch.manual_seed(0)
    task = TASKS[name]()
    with torch.no_grad():
        # The exporter would merge equal weights, such as fresh biases.
        for parameter in task.module.parameters():
            parameter += torch.randn_like(parameter) * 0.05
    folder.mkdir(parents=True, exist_ok=True)
    fresh, expected, actual, data = (folder / file for file in ("fresh.onnx", "torch.onnx", "weft.onnx", "data.npz"))
    export(task, fresh)
    np.savez(data, target=task.target.numpy(), **{key: tensor.numpy() for key, tensor in task.inputs.items()})
    train(task)
    export(task, expected)

    flags = f"{task.flags} --epochs {EPOCHS} --batch {BATCH} --no-shuffle".split()
    if subprocess.run([*weft, "train", fresh, "--data", data, "-o", actual, *flags]).returncode != 0:
        print(f"FAIL {name}: weft train failed", flush=True)
        return False
    onnxruntime.InferenceSession(actual)
    moved, error = distance(expected, fresh), distance(expected, actual)
    passed = error <= TOLERANCE and moved > 100 * TOLERANCE
    print(f"{'PASS' if passed else 'FAIL'} {name}: weights moved by {moved:.2g} and differ by {error:.2g}", flush=True)
    return passed


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit("usage: training.py OUT_FOLDER WEFT_COMMAND...")
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    onnxruntime.set_default_logger_severity(3)
    results = [compare(name, Path(sys.argv[1]) / name, sys.argv[2:]) for name in TASKS]
    sys.exit(0 if all(results) else 1)
