package dev.weft.system.service;

import dev.weft.Model;
import dev.weft.Options;
import dev.weft.RunStoppedException;
import dev.weft.Weft;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;
import java.util.function.IntFunction;

/** A child that stops long runs, and prints the median of the milliseconds by which they were late. */
public final class Stopper {
    private static final String COMPILING = "COMPILING";
    private static final int TRIES = 3;

    private Stopper() {}

    /** Takes a target, and then the names of {@link LongRuns} or {@link #COMPILING}. */
    public static void main(String[] arguments) throws Exception {
        // On many processors some of these runs would end before they were stopped.
        Options options = Options.defaults().withTarget(arguments[0]).withThreads(2);
        for (String name : Arrays.asList(arguments).subList(1, arguments.length)) {
            if (name.equals(COMPILING)) {
                stopCompiling("a graph", slowToCompile(false), options);
                stopCompiling("a procedure", slowToCompile(true), options);
            } else {
                stop(LongRuns.valueOf(name), options);
            }
        }
    }

    private static void stop(LongRuns kind, Options options) throws Exception {
        try (Model model = kind.load(options)) {
            Tensor before = model.run(kind.shortInputs()).get("y");
            // The second run may trim the heap, a pause that the promise leaves out.
            model.run(kind.shortInputs());
            Map<String, Tensor> inputs = kind.longInputs();
            if (!List.of(LongRuns.LOOP, LongRuns.UNIQUE, LongRuns.SEQUENCES, LongRuns.NON_ZERO)
                    .contains(kind)) {
                // Compiles for these sizes, which might otherwise be all that is stopped. A procedure would run for it.
                model.describe("stats", inputs);
            }
            if (options.target().equals("jvm")) {
                // The promise holds once the JIT has had the kernel.
                timeOut(model, inputs, Duration.ofMillis(250));
            }
            measure(kind.name(), model, _ -> inputs);
            if (model.run(kind.shortInputs()).get("y").data().mismatch(before.data()) >= 0) {
                throw new AssertionError(kind + " gives other bits after it was stopped");
            }
        }
    }

    /** The first try waits for its own compiling, and the others for that of a run which has long gone. */
    private static void stopCompiling(String name, byte[] onnx, Options options) throws Exception {
        try (Model model = Weft.load(onnx, options)) {
            IntFunction<Map<String, Tensor>> inputs = axis -> Map.of(
                    "x", Tensor.zeros(DataType.FLOAT32, 2, 2, 2, 2, 2, 2, 2, 2), "axis", Tensor.of(new long[] {axis}));
            model.run(inputs.apply(2 * TRIES + 1));
            measure("compiling " + name, model, inputs);
            Thread compiling = Thread.ofPlatform().start(() -> model.run(inputs.apply(2 * TRIES)));
            double[] millis = new double[TRIES];
            for (int attempt = 0; attempt < TRIES; attempt++) {
                Thread.sleep(10);
                long start = System.nanoTime();
                model.run(inputs.apply(2 * TRIES + 1));
                millis[attempt] = (System.nanoTime() - start) / 1e6;
            }
            System.out.println("a known shape beside compiling " + name + "="
                    + (compiling.isAlive() ? median(millis) : Double.NaN));
            compiling.join();
        }
    }

    /** Each value of {@code axis} is compiled anew, with hundreds of different kernels. */
    private static byte[] slowToCompile(boolean withHostOperator) {
        Onnx graph = new Onnx();
        String x = graph.input("x", DataType.FLOAT32, 2, 2, 2, 2, 2, 2, 2, 2);
        String axis = graph.input("axis", DataType.INT64, 1);
        String value = x;
        for (int layer = 0; layer < 120; layer++) {
            String scaled = graph.node("Sin", graph.node("Add", value, graph.constant(Tensor.scalar((float) layer))));
            value = graph.node("Sub", value, graph.node("ReduceSum", scaled, axis));
        }
        return graph.output("y", withHostOperator ? graph.node("NonZero", value) : value)
                .model();
    }

    private static void measure(String name, Model model, IntFunction<Map<String, Tensor>> inputs) throws Exception {
        double[] timeouts = new double[TRIES];
        double[] interrupts = new double[TRIES];
        for (int attempt = 0; attempt < TRIES; attempt++) {
            Duration delay = Duration.ofMillis(20 + 15L * attempt);
            timeouts[attempt] = timeOut(model, inputs.apply(2 * attempt), delay);
            interrupts[attempt] = interrupt(model, inputs.apply(2 * attempt + 1), delay);
        }
        System.out.println("timeout of " + name + "=" + median(timeouts));
        System.out.println("interrupt of " + name + "=" + median(interrupts));
    }

    private static double timeOut(Model model, Map<String, Tensor> inputs, Duration delay) {
        long deadline = System.nanoTime() + delay.toNanos();
        return millisAfter(deadline, stopTime(() -> model.run(inputs, delay), true));
    }

    private static double interrupt(Model model, Map<String, Tensor> inputs, Duration delay) throws Exception {
        Thread caller = Thread.currentThread();
        CompletableFuture<Long> sent = new CompletableFuture<>();
        Thread sender = Thread.ofPlatform().start(() -> {
            LockSupport.parkNanos(delay.toNanos());
            sent.complete(System.nanoTime());
            caller.interrupt();
        });
        OptionalLong stopped = stopTime(() -> model.run(inputs), false);
        // A busy machine may send it only after the run has ended, which makes this try an outlier.
        boolean sentTooLate = !sent.isDone();
        // The interrupt of a run that ended by itself must not hit the next.
        while (sender.isAlive()) {
            Thread.onSpinWait();
        }
        Thread.interrupted();
        return sentTooLate && stopped.isEmpty() ? Double.POSITIVE_INFINITY : millisAfter(sent.get(), stopped);
    }

    private static double millisAfter(long nanos, OptionalLong stopped) {
        return (stopped.orElseThrow(() -> new AssertionError("the run was not stopped")) - nanos) / 1e6;
    }

    private static OptionalLong stopTime(Runnable run, boolean byTimeout) {
        try {
            run.run();
            return OptionalLong.empty();
        } catch (RunStoppedException stopped) {
            long now = System.nanoTime();
            if (stopped.timedOut() != byTimeout || Thread.interrupted() == byTimeout) {
                throw new AssertionError("stopped in the wrong way", stopped);
            }
            return OptionalLong.of(now);
        }
    }

    static double median(double[] values) {
        Arrays.sort(values);
        return values[values.length / 2];
    }
}
