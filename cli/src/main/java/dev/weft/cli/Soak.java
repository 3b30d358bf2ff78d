package dev.weft.cli;

import dev.weft.Model;
import dev.weft.WeftException;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Function;
import java.util.function.LongPredicate;
import java.util.function.Supplier;
import java.util.zip.CRC32C;

/** Runs a model as a service would: from several threads, on new inputs of changing sizes, beside copies that come and go. */
final class Soak implements AutoCloseable {
    /** A buffer cannot span more than 2 GiB. */
    private static final long CHECKED_AT_ONCE_BYTES = 1 << 30;

    final AtomicLong runs = new AtomicLong();
    final AtomicLong loads = new AtomicLong();

    private final Model model;
    private final Supplier<Model> loader;
    private final List<Map<String, Long>> shapes;
    private final Function<Map<String, Long>, Map<String, Tensor>> inputs;
    private final Settings settings;
    private final ExecutorService callers;
    private final Map<Map<String, Long>, Long> checksums = new ConcurrentHashMap<>();
    private volatile boolean failed;

    /** @param reloadEvery how many runs go by for each that loads a copy of its own; 0 for none */
    record Settings(int callers, long reloadEvery, boolean compares) {}

    /** A shape gives sizes by symbol. The inputs for one are the same each time. */
    Soak(
            Model model,
            Supplier<Model> loader,
            List<Map<String, Long>> shapes,
            Function<Map<String, Long>, Map<String, Tensor>> inputs,
            Settings settings) {
        this.model = model;
        this.loader = loader;
        this.shapes = shapes;
        this.inputs = inputs;
        this.settings = settings;
        this.callers = Executors.newFixedThreadPool(settings.callers);
    }

    /** Goes on for as long as the test passes the number of runs so far. */
    void runWhile(LongPredicate goesOn) throws InterruptedException {
        Callable<Boolean> caller = () -> call(goesOn);
        for (Future<Boolean> end : callers.invokeAll(Collections.nCopies(settings.callers, caller))) {
            try {
                end.get();
            } catch (ExecutionException failure) {
                throw failure.getCause() instanceof WeftException fault
                        ? fault
                        : new IllegalStateException(failure.getCause());
            }
        }
    }

    private boolean call(LongPredicate goesOn) {
        try {
            for (long number = runs.get(); !failed && goesOn.test(number); number = runs.get()) {
                if (runs.compareAndSet(number, number + 1)) {
                    run(number);
                }
            }
            return true;
        } catch (RuntimeException | Error failure) {
            failed = true;
            throw failure;
        }
    }

    private void run(long number) {
        Map<String, Long> shape = shapes.get(new SplittableRandom(number).nextInt(shapes.size()));
        try {
            long checksum;
            if (settings.reloadEvery > 0 && (number + 1) % settings.reloadEvery == 0) {
                try (Model copy = loader.get()) {
                    checksum = checksum(copy.run(inputs.apply(shape)));
                }
                loads.incrementAndGet();
            } else {
                checksum = checksum(model.run(inputs.apply(shape)));
            }
            if (settings.compares && checksums.computeIfAbsent(shape, _ -> checksum) != checksum) {
                throw new WeftException("the results have changed; if the model is random, use --no-compare");
            }
        } catch (WeftException fault) {
            throw new WeftException(
                    "run " + (number + 1) + (shape.isEmpty() ? "" : " with " + shape) + ": " + fault.getMessage(),
                    fault);
        }
    }

    private static long checksum(Map<String, Tensor> outputs) {
        CRC32C checksum = new CRC32C();
        long strings = 0;
        for (Tensor output : outputs.values()) {
            if (output.type() == DataType.STRING) {
                strings = 31 * strings + Arrays.hashCode(output.toStringArray());
                continue;
            }
            MemorySegment data = output.data();
            for (long done = 0; done < data.byteSize(); done += CHECKED_AT_ONCE_BYTES) {
                checksum.update(data.asSlice(done, Math.min(CHECKED_AT_ONCE_BYTES, data.byteSize() - done))
                        .asByteBuffer());
            }
        }
        return checksum.getValue() ^ (strings << Integer.SIZE);
    }

    @Override
    public void close() {
        callers.close();
    }
}
