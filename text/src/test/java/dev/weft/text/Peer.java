package dev.weft.text;

import ai.onnxruntime.OnnxTensor;
import ai.onnxruntime.OrtEnvironment;
import ai.onnxruntime.OrtException;
import ai.onnxruntime.OrtLoggingLevel;
import ai.onnxruntime.OrtSession;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;

/** ONNX Runtime on one text at a time, without padding. */
final class Peer implements AutoCloseable {
    private final OrtEnvironment environment = OrtEnvironment.getEnvironment();
    private final OrtSession session;

    Peer(byte[] model) throws OrtException {
        try (OrtSession.SessionOptions options = new OrtSession.SessionOptions()) {
            options.setIntraOpNumThreads(1);
            options.setOptimizationLevel(OrtSession.SessionOptions.OptLevel.NO_OPT);
            options.setSessionLogLevel(OrtLoggingLevel.ORT_LOGGING_LEVEL_ERROR);
            this.session = environment.createSession(model, options);
        }
    }

    /** The first output's vector for each token. */
    float[][] tokenVectors(long[] ids, long[] typeIds) throws OrtException {
        long[] mask = new long[ids.length];
        Arrays.fill(mask, 1);
        Map<String, long[]> values = Map.of("input_ids", ids, "attention_mask", mask, "token_type_ids", typeIds);
        Map<String, OnnxTensor> inputs = new HashMap<>();
        try {
            for (String name : session.getInputNames()) {
                inputs.put(name, OnnxTensor.createTensor(environment, new long[][] {values.get(name)}));
            }
            try (OrtSession.Result result = session.run(inputs)) {
                return ((float[][][]) result.get(0).getValue())[0];
            }
        } finally {
            inputs.values().forEach(OnnxTensor::close);
        }
    }

    static float[] mean(float[][] vectors) {
        float[] mean = new float[vectors[0].length];
        for (float[] vector : vectors) {
            for (int column = 0; column < mean.length; column++) {
                mean[column] += vector[column] / (float) vectors.length;
            }
        }
        return mean;
    }

    static float[] unit(float[] vector) {
        double squares = 0;
        for (double value : vector) {
            squares += value * value;
        }
        float[] unit = vector.clone();
        for (int column = 0; column < unit.length; column++) {
            unit[column] /= (float) Math.sqrt(squares);
        }
        return unit;
    }

    @Override
    public void close() throws OrtException {
        session.close();
    }
}
