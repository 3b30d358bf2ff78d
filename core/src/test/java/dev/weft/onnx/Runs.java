package dev.weft.onnx;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.fail;

import ai.onnxruntime.OnnxJavaType;
import ai.onnxruntime.OnnxTensor;
import ai.onnxruntime.OnnxValue;
import ai.onnxruntime.OrtEnvironment;
import ai.onnxruntime.OrtException;
import ai.onnxruntime.OrtLoggingLevel;
import ai.onnxruntime.OrtSession;
import dev.weft.graph.Graph;
import dev.weft.graph.GraphSource;
import dev.weft.graph.GraphSource.Pinning;
import dev.weft.graph.GraphVerifier;
import dev.weft.graph.Interpreter;
import dev.weft.graph.Scalars;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.LongStream;

/** Runs a model through the interpreter and through ONNX Runtime. */
public final class Runs {
    /** @param symbolic whether the graph that was built with nothing pinned served */
    record Result(List<Tensor> outputs, boolean symbolic) {}

    private Runs() {}

    /** Pins more and more of the inputs, as a model does, until a graph serves them. */
    static Result interpret(GraphSource source, List<Tensor> inputs) {
        Map<Integer, List<Long>> shapes = new HashMap<>();
        Map<Integer, List<Long>> values = new HashMap<>();
        int level = 0;
        while (level <= 2) {
            for (int position = 0; position < inputs.size(); position++) {
                boolean all = level == 2 || values.containsKey(position);
                if (all || level == 1) {
                    LongStream sizes = Arrays.stream(inputs.get(position).shape());
                    shapes.put(
                            position,
                            sizes.map(size -> all || size == 1 ? size : Pinning.FREE)
                                    .boxed()
                                    .toList());
                }
            }
            try {
                Graph graph = source.build(new Pinning(shapes, values));
                GraphVerifier.verify(graph, "import");
                assertThat(level < 2 || graph.assumptions().isEmpty())
                        .as("pinned, nothing is assumed")
                        .isTrue();
                if (graph.bind(inputs) != null) {
                    return new Result(Interpreter.run(graph, inputs), shapes.isEmpty());
                }
                level++;
            } catch (GraphSource.Underdetermined e) {
                level += e.valuesWanted().length == 0 ? 1 : 0;
                for (int position : e.valuesWanted()) {
                    assertThat(values.put(position, bits(inputs.get(position)))).isNull();
                }
            }
        }
        throw new AssertionError("no graph serves the inputs although all shapes are pinned");
    }

    private static List<Long> bits(Tensor tensor) {
        return LongStream.range(0, tensor.elementCount())
                .mapToObj(element -> Scalars.load(tensor.data(), tensor.type(), element))
                .toList();
    }

    /** Unoptimised, so that its operators answer and not its rewrites. */
    public static List<Tensor> reference(byte[] model, List<Tensor> inputs) throws OrtException {
        OrtEnvironment environment = OrtEnvironment.getEnvironment(OrtLoggingLevel.ORT_LOGGING_LEVEL_FATAL);
        environment.setTelemetry(false);
        Map<String, OnnxTensor> feed = new HashMap<>();
        try (OrtSession.SessionOptions options = new OrtSession.SessionOptions()) {
            options.setOptimizationLevel(OrtSession.SessionOptions.OptLevel.NO_OPT);
            options.setSessionLogLevel(OrtLoggingLevel.ORT_LOGGING_LEVEL_FATAL);
            options.setIntraOpNumThreads(1);
            try (OrtSession session = environment.createSession(model, options)) {
                for (String name : session.getInputNames()) {
                    Tensor input = inputs.get(feed.size());
                    ByteBuffer data =
                            ByteBuffer.allocateDirect((int) input.byteSize()).order(ByteOrder.nativeOrder());
                    MemorySegment.ofBuffer(data).copyFrom(input.data());
                    feed.put(name, OnnxTensor.createTensor(environment, data, input.shape(), javaType(input.type())));
                }
                try (OrtSession.Result result = session.run(feed)) {
                    List<Tensor> outputs = new ArrayList<>();
                    for (Map.Entry<String, OnnxValue> output : result) {
                        outputs.add(convert((OnnxTensor) output.getValue()));
                    }
                    return outputs;
                }
            }
        } finally {
            feed.values().forEach(OnnxTensor::close);
        }
    }

    private static OnnxJavaType javaType(DataType type) {
        if (type.isFloat()) {
            return type == DataType.FLOAT32 ? OnnxJavaType.FLOAT : OnnxJavaType.DOUBLE;
        }
        return OnnxJavaType.valueOf(type.name());
    }

    private static Tensor convert(OnnxTensor output) {
        DataType type = switch (output.getInfo().type) {
            case FLOAT -> DataType.FLOAT32;
            case DOUBLE -> DataType.FLOAT64;
            default -> DataType.valueOf(output.getInfo().type.name());
        };
        Tensor tensor = Tensor.zeros(type, output.getInfo().getShape());
        if (tensor.elementCount() > 0) {
            tensor.data().copyFrom(MemorySegment.ofBuffer(output.getByteBuffer()));
        }
        return tensor;
    }

    /** Floats in (-2, 2), and integers from 1 to 5 with either sign. */
    public static Tensor random(Random random, DataType type, long... shape) {
        Tensor tensor = Tensor.zeros(type, shape);
        for (long element = 0; element < tensor.elementCount(); element++) {
            double whole = random.nextInt(1, 6) * (random.nextBoolean() ? 1 : -1);
            double value = type.isFloat() ? random.nextDouble(-2, 2) : type.isSigned() ? whole : Math.max(whole, 0);
            Scalars.store(tensor.data(), type, element, Scalars.fromDouble(type, value));
        }
        return tensor;
    }

    /** Floats within ONNX's own relative tolerance, 1e-3; everything else exactly. */
    public static void assertClose(String what, List<Tensor> actual, List<Tensor> expected, double absolute) {
        assertThat(actual.stream().map(Tensor::info))
                .as(what)
                .containsExactlyElementsOf(expected.stream().map(Tensor::info).toList());
        for (int output = 0; output < actual.size(); output++) {
            Tensor a = actual.get(output);
            Tensor e = expected.get(output);
            if (!a.type().isFloat()) {
                assertThat(bits(a)).as(what).isEqualTo(bits(e));
                continue;
            }
            for (long element = 0; element < a.elementCount(); element++) {
                double x = a.getDouble(element);
                double y = e.getDouble(element);
                boolean close = Double.isFinite(y)
                        ? Math.abs(x - y) <= absolute + 1e-3 * Math.abs(y)
                        : Double.compare(x, y) == 0;
                if (!close) {
                    fail("%s: element %d of output %d is %s, not %s", what, element, output, x, y);
                }
            }
        }
    }
}
