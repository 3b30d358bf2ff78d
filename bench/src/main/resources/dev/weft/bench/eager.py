"""The benchmark kernels in eager PyTorch, under the names of their defs. TorchProcess sends a request a line."""

import statistics
import sys
import time
from collections.abc import Callable
from functools import partial

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

Outputs = Tensor | tuple[Tensor, ...]


def group_convolution(x: Tensor, kernel: Tensor, bias: Tensor) -> Tensor:
    groups = x.shape[1]
    return F.conv2d(x.flatten(1, 2), kernel.flatten(0, 1), bias.flatten(), groups=groups).unflatten(1, (groups, -1))


def lut(table: Tensor, keys: Tensor) -> Tensor:
    return F.embedding_bag(keys, table, mode="sum")


def mlp3(x: Tensor, w1: Tensor, b1: Tensor, w2: Tensor, b2: Tensor, w3: Tensor, b3: Tensor) -> Outputs:
    y1 = F.linear(x, w1, b1).relu_()
    y2 = F.linear(y1, w2, b2).relu_()
    return y1, y2, F.linear(y2, w3, b3).relu_()


def kronecker_step0(x: Tensor, w0: Tensor) -> Tensor:
    return (w0 @ x.flatten(2)).unflatten(2, x.shape[2:])


def row_variance(x: Tensor, mean: Tensor) -> Tensor:
    return (x * x).mean(1) - mean * mean


def moments(x: Tensor) -> Outputs:
    mean = x.mean(1)
    return mean, row_variance(x, mean)


def group_norm(x: Tensor, scale: Tensor, shift: Tensor) -> Tensor:
    return F.group_norm(x.flatten(1, 2), x.shape[1], scale.flatten(), shift.flatten()).view(x.shape)


def wavenet(x: Tensor, dilation: Tensor, *weights: Tensor) -> Outputs:
    filter_weight, filter_bias, gate_weight, gate_bias, residual_weight, residual_bias, skip_weight, skip_bias = weights
    step = int(dilation)
    padded = F.pad(x, (step, 0))
    filtered = F.conv1d(padded, filter_weight, filter_bias, dilation=step)
    gated = filtered.tanh() * F.conv1d(padded, gate_weight, gate_bias, dilation=step).sigmoid()
    residual = x + F.conv1d(gated, residual_weight[..., None], residual_bias)
    return residual, F.conv1d(gated, skip_weight[..., None], skip_bias)


KERNELS: dict[str, Callable[..., Outputs]] = {
    "tmm": lambda left, right: left @ right.T,
    "tbmm": torch.bmm,
    "convolution": F.conv2d,
    "group_convolution": group_convolution,
    "lut1": lut,
    "lut2": lambda table1, keys1, table2, keys2: (lut(table1, keys1), lut(table2, keys2)),
    "c3": F.linear,
    "mlp1": lambda x, weight, bias: torch.addmm(bias, x, weight).relu_(),
    "mlp3": mlp3,
    "kronecker": lambda x, w0, w1, w2: kronecker_step0(w1 @ F.linear(x, w2), w0),
    "kronecker_step2": F.linear,
    "kronecker_step1": lambda x, w1: w1 @ x,
    "kronecker_step0": kronecker_step0,
    "row_sum": lambda x: x.sum(1),
    "row_mean": lambda x: x.mean(1),
    "row_sum_of_squares": lambda x: (x * x).sum(1),
    "row_variance": row_variance,
    "moments": moments,
    "group_norm": group_norm,
    "wavenet": wavenet,
}


def select(name: str, path: str) -> Callable[[], Outputs]:
    """Reads the inputs from the file, and puts the outputs in their place."""
    with np.load(path) as arrays:
        job = partial(KERNELS[name], *(torch.tensor(array) for array in arrays.values()))
    outputs = job()
    np.savez(path, *(output.contiguous().numpy() for output in (outputs if isinstance(outputs, tuple) else (outputs,))))
    return job


def median_seconds(job: Callable[[], Outputs], seconds: float) -> float:
    runs: list[float] = []
    end = time.perf_counter() + seconds
    while not runs or time.perf_counter() < end:
        start = time.perf_counter()
        job()
        runs.append(time.perf_counter() - start)
    return statistics.median(runs)


def serve() -> None:
    job: Callable[[], Outputs] = tuple
    for line in sys.stdin:
        reply: object = "done"
        match line.rstrip("\n").split(" ", 2):
            case ["version"]:
                reply = torch.__version__
            case ["threads", count]:
                torch.set_num_threads(int(count))
            case ["select", name, path]:
                job = select(name, path)
            case ["time", seconds]:
                reply = median_seconds(job, float(seconds))
            case _:
                raise ValueError(f"unknown request: {line}")
        print(reply, flush=True)


if __name__ == "__main__":
    with torch.inference_mode():
        serve()
