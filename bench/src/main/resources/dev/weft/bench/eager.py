"""The benchmark kernels and networks in eager PyTorch, under their names. TorchProcess sends a request a line."""

import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from itertools import cycle

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

Outputs = Tensor | tuple[Tensor, ...]
DEVICE = torch.device(sys.argv[1])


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
    "product": torch.mm,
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


Arrays = dict[str, Tensor]
CHECKED_STEPS = 4


def cnn(weights: Arrays) -> Callable[[Arrays], Tensor]:
    *layers, w3, b3, w4, b4 = weights.values()
    blocks = [(*block, torch.zeros_like(block[1]), torch.ones_like(block[1])) for block in (layers[:4], layers[4:])]

    def scores(batch: Arrays) -> Tensor:
        x = batch["image"]
        for kernel, bias, scale, shift, mean, variance in blocks:
            x = F.batch_norm(F.conv2d(x, kernel, bias, padding=1), mean, variance, scale, shift, training=True)
            x = F.max_pool2d(x.relu_(), 2)
        return F.linear(F.linear(x.flatten(1), w3, b3).relu_(), w4, b4)

    return scores


def perceptron(weights: Arrays) -> Callable[[Arrays], Tensor]:
    w1, b1, w2, b2 = weights.values()
    return lambda batch: F.linear(F.linear(batch["image"], w1, b1).relu_(), w2, b2)


def minilm(weights: Arrays) -> Callable[[Arrays], Tensor]:
    """The encoder as transformers computes it with fused attention and no dropout, under a mean and a dense layer."""
    *_, head_weight, head_bias = weights.values()

    def normalized(x: Tensor, name: str) -> Tensor:
        return F.layer_norm(x, x.shape[-1:], weights[f"{name}.LayerNorm.weight"], weights[f"{name}.LayerNorm.bias"], 1e-12)

    def scores(batch: Arrays) -> Tensor:
        # The exporter has transposed and renamed the matrices, and left them in the order of their use.
        matrices = (weight for name, weight in weights.items() if "MatMul" in name)

        def projected(x: Tensor, name: str) -> Tensor:
            return F.linear(x, next(matrices).T, weights[f"{name}.bias"])

        mask = batch["attention_mask"]
        x = F.embedding(batch["input_ids"], weights["embeddings.word_embeddings.weight"])
        x = x + F.embedding(batch["token_type_ids"], weights["embeddings.token_type_embeddings.weight"])
        x = normalized(x + weights["embeddings.position_embeddings.weight"][: mask.shape[1]], "embeddings")
        for layer in (f"encoder.layer.{number}" for number in range(6)):
            query, key, value = (
                projected(x, f"{layer}.attention.self.{part}").unflatten(2, (12, -1)).transpose(1, 2)
                for part in ("query", "key", "value")
            )
            mixed = F.scaled_dot_product_attention(query, key, value, mask[:, None, None].bool())
            x = x + projected(mixed.transpose(1, 2).flatten(2), f"{layer}.attention.output.dense")
            x = normalized(x, f"{layer}.attention.output")
            wide = F.gelu(projected(x, f"{layer}.intermediate.dense"))
            x = normalized(x + projected(wide, f"{layer}.output.dense"), f"{layer}.output")
        return F.linear((x * mask[..., None]).sum(1) / mask.sum(1, keepdim=True), head_weight, head_bias)

    return scores


NETWORKS = {"cnn": cnn, "perceptron": perceptron, "minilm": minilm}


def train(name: str, path: str) -> Callable[[], Tensor]:
    """Gives a job that takes a step of Adam on the next batch. The file has the first weights and the data."""
    with np.load(path) as arrays:
        data = {key: torch.from_numpy(array) for key, array in arrays.items()}
    prefix = "parameter:"
    weights = {key.removeprefix(prefix): data.pop(key) for key in list(data) if key.startswith(prefix)}
    weights = {key: weight.to(DEVICE).requires_grad_() for key, weight in weights.items()}
    size = int(data.pop("batch"))
    optimizer = torch.optim.Adam(weights.values(), float(data.pop("rate")))
    scores = NETWORKS[name](weights)
    starts = cycle(range(0, len(data["target"]), size))

    def step() -> Tensor:
        start = next(starts)
        batch = {key: array[start : start + size].to(DEVICE) for key, array in data.items()}
        optimizer.zero_grad()
        loss = F.cross_entropy(scores(batch), batch["target"])
        loss.backward()
        optimizer.step()
        return loss.detach()

    return step


def select(name: str, path: str) -> Callable[[], Outputs]:
    """Reads the inputs from the file, and puts the outputs in their place."""
    with np.load(path) as arrays:
        # A scalar stays on the host, where reading it waits for nothing.
        inputs = [torch.tensor(array, device=DEVICE if array.ndim else "cpu") for array in arrays.values()]
    job = partial(KERNELS[name], *inputs)
    outputs = job()
    results = outputs if isinstance(outputs, tuple) else (outputs,)
    np.savez(path, *(result.cpu().contiguous().numpy() for result in results))
    return job


def median_seconds(job: Callable[[], Outputs], seconds: float) -> float:
    runs: list[float] = []
    on_gpu = DEVICE.type == "cuda"
    end = time.perf_counter() + seconds
    while not runs or time.perf_counter() < end:
        start = time.perf_counter()
        job()
        if on_gpu:
            torch.cuda.synchronize()
        runs.append(time.perf_counter() - start)
    return statistics.median(runs)


def open_device() -> str:
    if DEVICE.type != "cuda":
        return "the CPU"
    if not torch.cuda.is_available():
        reason = "was built without CUDA" if torch.version.cuda is None else "finds no NVIDIA card or driver"
        sys.exit(f"PyTorch {torch.__version__} {reason}")
    # Full float32, as in Weft. Products have it by default, and convolutions do not.
    torch.backends.cuda.matmul.allow_tf32 = False
    torch.backends.cudnn.allow_tf32 = False
    torch.backends.cudnn.benchmark = True
    return torch.cuda.get_device_name()


def serve() -> None:
    device = open_device()
    job: Callable[[], Outputs] = tuple
    training = False
    for line in sys.stdin:
        reply: object = "done"
        match line.rstrip("\n").split(" ", 2):
            case ["version"]:
                reply = f"{torch.__version__} on {device}"
            case ["threads", count]:
                torch.set_num_threads(int(count))
            case ["select", name, path]:
                with torch.inference_mode():
                    job = select(name, path)
            case ["train", name, path]:
                step = train(name, path)
                reply = " ".join(str(float(step())) for _ in range(CHECKED_STEPS))
                job, training = step, True
            case ["time", seconds]:
                with torch.inference_mode(not training):
                    reply = median_seconds(job, float(seconds))
            case _:
                raise ValueError(f"unknown request: {line}")
        print(reply, flush=True)


if __name__ == "__main__":
    serve()
