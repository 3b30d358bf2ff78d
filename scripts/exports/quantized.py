"""Quantises a small, seeded CNN in each of ONNX Runtime's static forms, with exact outputs, for `weft check`.

Usage: quantized.py OUT_FOLDER [FOLDER...]

Each further folder holds a float model of one input and its test data. It is quantised in the usual forms too.
"""

import itertools
import json
import logging
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from onnxruntime.quantization import CalibrationDataReader, QuantFormat, QuantType, quantize_static

Images = NDArray[np.float32]

# The form, the type of the activations, what has a scale of its own, and the bits of a weight.
Variant = tuple[str, str, str, int]

FORMS = {"qdq": QuantFormat.QDQ, "qoperator": QuantFormat.QOperator}
ACTIVATIONS = {"uint8": QuantType.QUInt8, "int8": QuantType.QInt8}

SIDE = 32
CLASSES = 40

# Two correct engines round a few inner values that lie half way to different sides, and the last layer adds those up.
# A saturated or misplaced product is off by tens of steps.
TOLERATED_STEPS = 2.01

# In a deep network those roundings move every later value.
LEAST_COSINE = 0.99


class Network:
    """An ONNX graph that grows a node at a time. Each method gives the name of its result."""

    def __init__(self, random: np.random.Generator) -> None:
        self.random = random
        self.nodes: list[onnx.NodeProto] = []
        self.weights: list[TensorProto] = []

    def node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        name = f"{operator}{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [name], name, **attributes))
        return name

    def weight(self, *shape: int) -> str:
        """Uniform, so that many neighbours are large enough to saturate 16 bits."""
        bound = np.sqrt(6 / np.prod(shape[1:])) if len(shape) > 1 else 0.2
        values = self.random.uniform(-bound, bound, shape).astype(np.float32)
        self.weights.append(numpy_helper.from_array(values, f"weight{len(self.weights)}"))
        return self.weights[-1].name

    def conv(self, x: str, channels: int, filters: int, taps: int, stride: int = 1, groups: int = 1) -> str:
        parameters = self.weight(filters, channels // groups, taps, taps), self.weight(filters)
        window = {"kernel_shape": [taps] * 2, "pads": [taps // 2] * 4, "strides": [stride] * 2}
        return self.node("Conv", x, *parameters, group=groups, **window)


def float_model(random: np.random.Generator) -> onnx.ModelProto:
    """A stem, a residual block, a gated depthwise block, two branches and a classifier."""
    net = Network(random)
    stem = net.node("Relu", net.conv("image", 3, 32, 5))
    stem = net.node("MaxPool", stem, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    block = net.conv(net.node("Relu", net.conv(stem, 32, 22, 1)), 22, 32, 3)
    block = net.node("Relu", net.node("Add", block, stem))
    depthwise = net.node("LeakyRelu", net.conv(block, 32, 32, 3, stride=2, groups=32), alpha=0.1)
    gate = net.node("Sigmoid", net.conv(net.node("GlobalAveragePool", depthwise), 32, 32, 1))
    gated = net.node("Mul", depthwise, gate)
    branches = net.node("Concat", net.conv(gated, 32, 24, 3, groups=2), net.conv(gated, 32, 8, 1), axis=1)
    pooled = net.node("Flatten", net.node("AveragePool", branches, kernel_shape=[2, 2], strides=[2, 2]))
    logits = net.node("Gemm", pooled, net.weight(CLASSES, 32 * (SIDE // 8) ** 2), net.weight(CLASSES), transB=1)
    graph = helper.make_graph(
        net.nodes,
        "cnn",
        [helper.make_tensor_value_info("image", TensorProto.FLOAT, ["batch", 3, SIDE, SIDE])],
        [helper.make_tensor_value_info(logits, TensorProto.FLOAT, ["batch", CLASSES])],
        net.weights,
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)


class Calibration(CalibrationDataReader):
    def __init__(self, name: str, batches: list[Images]) -> None:
        self.feeds = iter([{name: batch} for batch in batches])

    def get_next(self) -> dict[str, Images] | None:
        return next(self.feeds, None)


def exact_session(quantized: Path) -> onnxruntime.InferenceSession:
    """Without VNNI, ONNX Runtime saturates on signed bytes. So it runs the same model with all of them 128 higher."""
    model = onnx.load(quantized)
    for tensor in model.graph.initializer:
        if tensor.data_type == TensorProto.INT8:
            shifted = numpy_helper.to_array(tensor).astype(np.int16) + 128
            tensor.CopyFrom(numpy_helper.from_array(shifted.astype(np.uint8), tensor.name))
    del model.graph.value_info[:]
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])


def output_step(quantized: Path) -> float:
    graph = onnx.load(quantized).graph
    last = next(node for node in graph.node if graph.output[0].name in node.output)
    return next(numpy_helper.to_array(scale).item() for scale in graph.initializer if scale.name == last.input[1])


def write_cases(folder: Path, batches: list[Images]) -> None:
    session = exact_session(folder / "model.onnx")
    name = session.get_inputs()[0].name
    for number, batch in enumerate(batches):
        case = folder / f"test_data_set_{number}"
        case.mkdir()
        onnx.save_tensor(numpy_helper.from_array(batch, name), case / "input_0.pb")
        logits = session.run(None, {name: batch})[0]
        onnx.save_tensor(numpy_helper.from_array(logits, session.get_outputs()[0].name), case / "output_0.pb")


def quantize(source: Path, stem: Path, batches: list[Images], variant: Variant) -> Path:
    """Writes a folder whose name is the stem and the variant. The first two batches become its test data."""
    form, activation, scope, bits = variant
    folder = stem.with_name(f"{stem.name}-{form}-{activation}-per-{scope}" + ("-7bit" if bits == 7 else ""))
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    quantize_static(
        source,
        folder / "model.onnx",
        Calibration(onnx.load(source).graph.input[0].name, batches),
        FORMS[form],
        per_channel=scope == "channel",
        reduce_range=bits == 7,
        activation_type=ACTIVATIONS[activation],
        weight_type=QuantType.QInt8,
    )
    write_cases(folder, batches[:2])
    print(folder, flush=True)
    return folder


def main(out: Path, others: list[Path]) -> None:
    logging.disable(logging.WARNING)
    random = np.random.default_rng(0)
    batches = [random.standard_normal((size, 3, SIDE, SIDE), np.float32) for size in (1, 3, 8)]
    usual: list[Variant] = [(form, "uint8", "channel", bits) for form in FORMS for bits in (8, 7)]
    with tempfile.TemporaryDirectory() as scratch:
        source = Path(scratch) / "float.onnx"
        onnx.save(float_model(random), source)
        for variant in sorted({*usual, *itertools.product(FORMS, ACTIVATIONS, ("tensor", "channel"), (8,))}):
            folder = quantize(source, out / "cnn", batches, variant)
            tolerance = {"rtol": 0, "atol": TOLERATED_STEPS * output_step(folder / "model.onnx")}
            (folder / "data.json").write_text(json.dumps(tolerance) + "\n")
    for other, variant in itertools.product(others, usual):
        inputs = [numpy_helper.to_array(onnx.load_tensor(file)) for file in sorted(other.glob("*/input_0.pb"))]
        folder = quantize(other / "model.onnx", out / other.name, inputs[:1], variant)
        (folder / "data.json").write_text(json.dumps({"min_cosine": LEAST_COSINE}) + "\n")


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit("usage: quantized.py OUT_FOLDER [FOLDER...]")
    main(Path(sys.argv[1]), [Path(folder) for folder in sys.argv[2:]])
