package dev.weft.bench;

import ai.onnxruntime.OnnxJavaType;
import ai.onnxruntime.OnnxTensor;
import ai.onnxruntime.OnnxValue;
import ai.onnxruntime.OrtEnvironment;
import ai.onnxruntime.OrtException;
import ai.onnxruntime.OrtProvider;
import ai.onnxruntime.OrtSession;
import ai.onnxruntime.TensorInfo;
import ai.onnxruntime.providers.OrtCUDAProviderOptions;
import dev.weft.WeftException;
import dev.weft.tensor.DataType;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** ONNX Runtime, with every option at its default but the number of threads and, on CUDA, the precision. */
final class OnnxRuntimeContender implements Contender {
    private final OrtEnvironment environment = OrtEnvironment.getEnvironment();
    private final OrtSession session;
    private final Peer.Device device;

    OnnxRuntimeContender(Path file, int threads, Peer.Device device) throws OrtException {
        this.device = device;
        OrtSession.SessionOptions options = new OrtSession.SessionOptions();
        options.setIntraOpNumThreads(threads);
        if (device == Peer.Device.CUDA) {
            addCuda(options);
        }
        session = environment.createSession(file.toString(), options);
    }

    private void addCuda(OrtSession.SessionOptions options) {
        if (!OrtEnvironment.getAvailableProviders().contains(OrtProvider.CUDA)) {
            throw new WeftException("this build has no CUDA provider. Fetch one with `mvn dependency:copy -N"
                    + " -DoutputDirectory=target -Dartifact=com.microsoft.onnxruntime:onnxruntime_gpu:"
                    + environment.getVersion() + "` and name it with --ort-jar, or race with --peer CPU");
        }
        try (OrtCUDAProviderOptions cuda = new OrtCUDAProviderOptions(0)) {
            // It would otherwise round the operands of products to ten bits, which Weft does only when asked.
            cuda.add("use_tf32", "0");
            options.addCUDA(cuda);
        } catch (OrtException e) {
            throw new WeftException(
                    "its CUDA provider needs an NVIDIA card, the driver, the CUDA toolkit and cuDNN: " + e.getMessage(),
                    e);
        }
    }

    /** Unpacks and links the native library, which the constructor would otherwise do. */
    static void loadLibrary() {
        OrtEnvironment.getEnvironment();
    }

    @Override
    public String detail() {
        return environment.getVersion() + " on " + device.word();
    }

    @Override
    public Job prepare(List<RawTensor> tensors) throws OrtException {
        Map<String, OnnxTensor> inputs = new HashMap<>();
        List<String> names = new ArrayList<>(session.getInputNames());
        Contender.requireInputCount(names.size(), tensors);
        for (int i = 0; i < names.size(); i++) {
            RawTensor raw = tensors.get(i);
            ByteBuffer bytes = ByteBuffer.allocateDirect(raw.bytes().length).order(ByteOrder.LITTLE_ENDIAN);
            bytes.put(raw.bytes()).flip();
            OnnxTensor tensor = OnnxTensor.createTensor(environment, bytes, raw.shape(), toOnnx(raw.type()));
            inputs.put(names.get(i), tensor);
        }
        return new Call(session, inputs);
    }

    private record Call(OrtSession session, Map<String, OnnxTensor> inputs) implements Job {
        @Override
        public void release() {
            inputs.values().forEach(OnnxTensor::close);
        }

        @Override
        public List<RawTensor> run() throws OrtException {
            List<RawTensor> outputs = new ArrayList<>();
            try (OrtSession.Result result = session.run(inputs)) {
                for (Map.Entry<String, OnnxValue> output : result) {
                    OnnxTensor tensor = (OnnxTensor) output.getValue();
                    TensorInfo info = tensor.getInfo();
                    // getByteBuffer makes the one copy, into a new heap buffer.
                    byte[] bytes = tensor.getByteBuffer().array();
                    outputs.add(new RawTensor(output.getKey(), fromOnnx(info.type), info.getShape(), bytes));
                }
            }
            return outputs;
        }
    }

    private static OnnxJavaType toOnnx(DataType type) {
        return switch (type) {
            case FLOAT32 -> OnnxJavaType.FLOAT;
            case FLOAT64 -> OnnxJavaType.DOUBLE;
            default -> OnnxJavaType.valueOf(type.name());
        };
    }

    private static DataType fromOnnx(OnnxJavaType type) {
        return switch (type) {
            case FLOAT -> DataType.FLOAT32;
            case DOUBLE -> DataType.FLOAT64;
            default -> DataType.valueOf(type.name());
        };
    }
}
