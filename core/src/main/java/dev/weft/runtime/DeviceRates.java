package dev.weft.runtime;

import dev.weft.device.Gpu;
import dev.weft.graph.Expr;
import dev.weft.graph.Formula;
import dev.weft.graph.GraphBuilder;
import dev.weft.graph.Node;
import dev.weft.graph.Operator;
import dev.weft.graph.Origin;
import dev.weft.graph.TensorType;
import dev.weft.profile.ExecutionObserver;
import dev.weft.profile.Job;
import dev.weft.profile.Span;
import dev.weft.schedule.ScheduleHints;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import java.util.List;

/** Measures a GPU's limits for the roofline, by its own clock. Each is the best of a few samples. */
final class DeviceRates implements ExecutionObserver {
    private static final int SAMPLES = 4;

    // Enough independent work to hide latency, and so much for each byte that memory does not matter.
    private static final int CHAINS = 8;
    private static final int LINKS = 64;
    private static final long ELEMENTS_PER_MULTIPROCESSOR = 1 << 16;

    /** Fits the L2 of a recent card, yet takes longer than a command does to start. */
    private static final long CACHED_BYTES = 8 << 20;

    private static final long UNCACHED_BYTES = 128 << 20;

    private long bestNanos = Long.MAX_VALUE;

    private DeviceRates() {}

    /** Of float32 fused multiply-adds, without tensor cores. */
    static double operationsPerSecond(Accelerator device) {
        long elements = device.gpu.limits().multiprocessors() * ELEMENTS_PER_MULTIPROCESSOR;
        GraphBuilder builder = new GraphBuilder("peak");
        builder.at(new Origin.Source("peak", 1, 1, ""));
        Node input = builder.input("x", new TensorType(DataType.FLOAT32, Formula.listOf(CHAINS + elements)));
        Expr factor = Expr.read(DataType.FLOAT32, 0, Formula.indices(1));
        Expr sum = factor;
        for (int chain = 1; chain <= CHAINS; chain++) {
            Expr value = Expr.read(DataType.FLOAT32, 0, List.of(Formula.index(0).plus(chain)));
            for (int link = 0; link < LINKS; link++) {
                value = Expr.apply(Operator.FMA, value, factor, factor);
            }
            sum = sum.plus(value);
        }
        builder.output("y", builder.map(List.of(input), Formula.listOf(elements), sum));
        DeviceRates rates = new DeviceRates();
        try (Engine engine = new Engine(device.target, 1)) {
            Program program = engine.compile(builder.build(), ScheduleHints.DEFAULT);
            List<Tensor> inputs = List.of(engine.resident(Tensor.zeros(DataType.FLOAT32, CHAINS + elements)));
            for (int sample = 0; sample < SAMPLES; sample++) {
                program.run(inputs, List.of(rates));
            }
        }
        return 2e9 * CHAINS * LINKS * elements / rates.bestNanos;
    }

    /** Read and written by a copy. */
    static double bytesPerSecond(Accelerator device, boolean cached) {
        long bytes = Math.min(
                cached ? CACHED_BYTES : UNCACHED_BYTES, device.gpu.limits().memoryBytes() / 16);
        try (Gpu.Buffer from = device.gpu.allocate(bytes);
                Gpu.Buffer to = device.gpu.allocate(bytes)) {
            device.submit(queue -> queue.fill(from, 0, bytes, (byte) 1));
            long best = Long.MAX_VALUE;
            for (int sample = 0; sample < SAMPLES; sample++) {
                best = Math.min(best, device.time(queue -> queue.copy(from, 0, to, 0, bytes)));
            }
            return 2e9 * bytes / Math.max(best, 1);
        }
    }

    @Override
    public Type type() {
        return Type.PROFILE;
    }

    @Override
    public void handleJobBegin(Job job) {}

    @Override
    public void handleJobEnd(Job job) {
        for (Span span : job.workerSpans()) {
            bestNanos = Math.clamp(span.endNanos() - span.startNanos(), 1, bestNanos);
        }
    }
}
