package dev.weft.runtime;

import dev.weft.fuse.Workload;
import dev.weft.graph.Expr;
import dev.weft.graph.Formula;
import dev.weft.graph.GraphBuilder;
import dev.weft.graph.Node;
import dev.weft.graph.Origin;
import dev.weft.graph.Reducer;
import dev.weft.graph.TensorType;
import dev.weft.memory.Pool;
import dev.weft.memory.Storage;
import dev.weft.schedule.ScheduleHints;
import dev.weft.target.Target;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import dev.weft.tensor.internal.TensorAccess;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * The limits of this machine for one target and number of threads, each measured once in a process when first needed.
 * Bandwidth depends on how much is being cycled through, so it is measured by reading a block of about that size.
 */
final class Roofline {
    /** Fits every L2. */
    static final long CACHED_BYTES = 256 << 10;

    /** Beyond the last-level cache that one core can use on most processors. */
    static final long UNCACHED_BYTES = 64 << 20;

    /** One core reads faster along several at once. */
    private static final int STREAMS = 4;

    private static final long ROW_FLOATS = 4096;
    private static final int SAMPLES = 7;
    private static final Map<List<Object>, Roofline> KNOWN = new ConcurrentHashMap<>();

    private final Target target;
    private final int threads;
    private final @Nullable Accelerator device;
    private final double operationsPerSecond;
    private final Map<Long, Double> bytesPerSecond = new ConcurrentHashMap<>();

    private double byteOperationsPerSecond;

    private Roofline(Target target, int threads, @Nullable Accelerator device) {
        this.target = target;
        this.device = device;
        this.threads = threads;
        this.operationsPerSecond =
                device != null ? DeviceRates.operationsPerSecond(device) : PeakRate.best(target.name(), threads);
    }

    static Roofline of(Engine engine) {
        return KNOWN.computeIfAbsent(
                List.of(engine.targetName(), engine.threads()),
                _ -> new Roofline(engine.target(), engine.threads(), engine.holdings.device));
    }

    /** Of float32 fused multiply-adds. */
    double operationsPerSecond() {
        return operationsPerSecond;
    }

    /** Of products of bytes, measured only for a model that has some. */
    private synchronized double byteOperationsPerSecond() {
        if (byteOperationsPerSecond == 0) {
            // A GPU multiplies four bytes in the time of one float.
            byteOperationsPerSecond =
                    device != null ? 4 * operationsPerSecond : PeakRate.bestOnBytes(target.name(), threads);
        }
        return byteOperationsPerSecond;
    }

    double bytesPerSecond(long workingSetBytes) {
        Accelerator gpu = device;
        if (gpu != null) {
            return bytesPerSecond.computeIfAbsent(
                    workingSetBytes < UNCACHED_BYTES / 2 ? CACHED_BYTES : UNCACHED_BYTES,
                    size -> DeviceRates.bytesPerSecond(gpu, size == CACHED_BYTES));
        }
        long size = CACHED_BYTES;
        while (size < UNCACHED_BYTES && 2 * size < workingSetBytes) {
            size *= 4;
        }
        return bytesPerSecond.computeIfAbsent(size, this::measureReading);
    }

    /**
     * The least time for a kernel. Its weights were last read a whole run ago, so they come at the rate for all of the
     * model's weights; its other tensors were just used, and come at the rate for their own size.
     */
    double leastSeconds(Workload work, long modelWeightBytes) {
        double moving = work.weightBytes() / bytesPerSecond(modelWeightBytes)
                + work.tensorBytes() / bytesPerSecond(work.tensorBytes());
        double onBytes = work.byteOperations() == 0 ? 0 : work.byteOperations() / byteOperationsPerSecond();
        return Math.max(moving, onBytes + (work.operations() - work.byteOperations()) / operationsPerSecond);
    }

    /** The best of a few samples of summing the block's rows, over and over if it is small. */
    private double measureReading(long bytes) {
        long rows = bytes / Float.BYTES / ROW_FLOATS / STREAMS;
        long repeats = UNCACHED_BYTES / bytes;
        GraphBuilder builder = new GraphBuilder("bandwidth");
        builder.at(new Origin.OnnxNode("bandwidth", "ReduceSum", 0));
        Node block =
                builder.input("block", new TensorType(DataType.FLOAT32, Formula.listOf(STREAMS * rows, ROW_FLOATS)));
        Expr term = Expr.read(DataType.FLOAT32, 0, Formula.indices(3).subList(1, 3));
        for (int stream = 1; stream < STREAMS; stream++) {
            term = term.plus(
                    Expr.read(DataType.FLOAT32, 0, List.of(Formula.index(1).plus(stream * rows), Formula.index(2))));
        }
        builder.output(
                "sums",
                builder.reduce(
                        List.of(block), Formula.listOf(repeats, rows), Reducer.SUM, Formula.listOf(ROW_FLOATS), term));
        try (Engine engine = new Engine(target, threads);
                Pool pool = new Pool(0, Long.MAX_VALUE, target::allocate)) {
            Program program = engine.compile(builder.build(), ScheduleHints.DEFAULT);
            Storage storage = pool.allocate(bytes);
            // Untouched pages would all be the system's one page of zeros.
            storage.segment().fill((byte) 0);
            List<Tensor> inputs = List.of(TensorAccess.over(storage, 0, DataType.FLOAT32, STREAMS * rows, ROW_FLOATS));
            List<Tensor> outputs = program.run(inputs);
            long best = Long.MAX_VALUE;
            for (int sample = 0; sample < SAMPLES; sample++) {
                long start = System.nanoTime();
                program.runInto(inputs, outputs);
                best = Math.min(best, System.nanoTime() - start);
            }
            return 1e9 * UNCACHED_BYTES / best;
        }
    }
}
