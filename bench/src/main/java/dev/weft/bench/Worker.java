package dev.weft.bench;

import dev.weft.WeftException;
import java.io.BufferedOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/**
 * The main class of a contender's JVM. It answers the requests of a {@link WorkerProcess} until its input ends. Up to
 * the first answer it uses no lambda, stream or regular expression, which would warm the JVM for the contender.
 */
final class Worker {
    /** Followed by inputs. The reply is the outputs. */
    static final int ANSWER = 1;
    /** Followed by nanoseconds to run for. The reply is the nanoseconds of each run, at least one. */
    static final int TIME = 2;
    /** The reply is the float operations of one run. */
    static final int COUNT = 3;

    enum Engine {
        WEFT("Weft"),
        ONNX_RUNTIME("ONNX Runtime");

        final String title;

        Engine(String title) {
            this.title = title;
        }
    }

    private Worker() {}

    /** The arguments are the engine, the model's file, the threads and Weft's target. */
    static void main(String[] arguments) throws Exception {
        DataInputStream in = new DataInputStream(System.in);
        DataOutputStream out = new DataOutputStream(new BufferedOutputStream(new FileOutputStream(FileDescriptor.out)));
        System.setOut(System.err);
        try {
            serve(start(arguments, in, out), in, out);
        } catch (WeftException e) {
            System.err.println(e.getMessage());
            System.exit(1);
        }
    }

    /** Reads the first inputs, then loads the model and answers them against the clock. */
    private static Contender start(String[] arguments, DataInputStream in, DataOutputStream out) throws Exception {
        Engine engine = Engine.valueOf(arguments[0]);
        Path file = Path.of(arguments[1]);
        int threads = Integer.parseInt(arguments[2]);
        List<RawTensor> inputs = RawTensor.readAll(in);

        long start = System.nanoTime();
        if (engine == Engine.ONNX_RUNTIME) {
            OnnxRuntimeContender.loadLibrary();
        }
        long libraryLoaded = System.nanoTime();
        Contender contender = engine == Engine.WEFT
                ? new WeftContender(file, threads, arguments[3])
                : new OnnxRuntimeContender(file, threads);
        contender.setInputs(inputs);
        List<RawTensor> outputs = contender.run();
        long end = System.nanoTime();

        out.writeLong(end - start);
        out.writeLong(end - libraryLoaded);
        out.writeUTF(contender.detail());
        RawTensor.writeAll(out, outputs);
        out.flush();
        return contender;
    }

    private static void serve(Contender contender, DataInputStream in, DataOutputStream out) throws Exception {
        for (int request = in.read(); request >= 0; request = in.read()) {
            switch (request) {
                case ANSWER -> {
                    contender.setInputs(RawTensor.readAll(in));
                    RawTensor.writeAll(out, contender.run());
                }
                case TIME -> time(contender, in.readLong(), out);
                case COUNT -> out.writeLong(contender.floatOperations());
                default -> throw new IOException("unknown request " + request);
            }
            out.flush();
        }
    }

    private static void time(Contender contender, long sliceNanos, DataOutputStream out) throws Exception {
        List<Long> runs = new ArrayList<>();
        long sliceStart = System.nanoTime();
        do {
            long start = System.nanoTime();
            contender.run();
            runs.add(System.nanoTime() - start);
        } while (System.nanoTime() - sliceStart < sliceNanos);
        out.writeInt(runs.size());
        for (long nanos : runs) {
            out.writeLong(nanos);
        }
    }
}
