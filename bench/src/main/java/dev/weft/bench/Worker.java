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
    /** Followed by a count and so many lists of inputs, which make a {@link Crowd}. There is no reply. */
    static final int GATHER = 4;
    /** Followed by the number of callers and nanoseconds. The reply is the nanoseconds of each run, then of the turn. */
    static final int CROWD = 5;
    /** The reply is the crowd's {@link Crowd#idleShare}. */
    static final int IDLE = 6;

    enum Engine {
        WEFT("Weft"),
        ONNX_RUNTIME("ONNX Runtime");

        final String title;

        Engine(String title) {
            this.title = title;
        }
    }

    private Worker() {}

    /** The arguments are the engine, the model's file, the threads, and Weft's target or the peer's device. */
    static void main(String[] arguments) throws Exception {
        DataInputStream in = new DataInputStream(System.in);
        DataOutputStream out = new DataOutputStream(new BufferedOutputStream(new FileOutputStream(FileDescriptor.out)));
        System.setOut(System.err);
        try {
            start(arguments, in, out);
        } catch (WeftException e) {
            System.err.println(e.getMessage());
            System.exit(1);
        }
    }

    /** Reads the first inputs, then loads the model and answers them against the clock. Then it serves. */
    private static void start(String[] arguments, DataInputStream in, DataOutputStream out) throws Exception {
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
                : new OnnxRuntimeContender(file, threads, Peer.Device.valueOf(arguments[3]));
        Contender.Job job = contender.prepare(inputs);
        List<RawTensor> outputs = job.run();
        long end = System.nanoTime();

        out.writeLong(end - start);
        out.writeLong(end - libraryLoaded);
        out.writeUTF(contender.detail());
        RawTensor.writeAll(out, outputs);
        out.flush();
        serve(contender, job, in, out);
    }

    private static void serve(Contender contender, Contender.Job first, DataInputStream in, DataOutputStream out)
            throws Exception {
        Contender.Job job = first;
        Crowd crowd = new Crowd();
        for (int request = in.read(); request >= 0; request = in.read()) {
            switch (request) {
                case ANSWER -> {
                    job.release();
                    job = contender.prepare(RawTensor.readAll(in));
                    RawTensor.writeAll(out, job.run());
                }
                case TIME -> time(job, in.readLong(), out);
                case COUNT -> out.writeLong(job.floatOperations());
                case GATHER -> {
                    for (int left = in.readInt(); left > 0; left--) {
                        crowd.add(contender.prepare(RawTensor.readAll(in)));
                    }
                }
                case CROWD -> {
                    long start = System.nanoTime();
                    List<Long> runs = crowd.time(in.readInt(), in.readLong());
                    long turnNanos = System.nanoTime() - start;
                    write(runs, out);
                    out.writeLong(turnNanos);
                }
                case IDLE -> out.writeDouble(crowd.idleShare());
                default -> throw new IOException("unknown request " + request);
            }
            out.flush();
        }
    }

    private static void time(Contender.Job job, long sliceNanos, DataOutputStream out) throws Exception {
        List<Long> runs = new ArrayList<>();
        long sliceStart = System.nanoTime();
        do {
            long start = System.nanoTime();
            job.run();
            runs.add(System.nanoTime() - start);
        } while (System.nanoTime() - sliceStart < sliceNanos);
        write(runs, out);
    }

    private static void write(List<Long> runs, DataOutputStream out) throws IOException {
        out.writeInt(runs.size());
        for (long nanos : runs) {
            out.writeLong(nanos);
        }
    }
}
