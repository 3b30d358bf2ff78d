package dev.weft.runtime;

import static dev.weft.interrupt.Stops.assertStops;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weft.RunStoppedException;
import dev.weft.interrupt.Interrupts;
import dev.weft.memory.Pool;
import dev.weft.memory.Storage;
import dev.weft.schedule.ScheduleHints;
import dev.weft.target.CompiledKernel;
import dev.weft.target.Target;
import dev.weft.target.jvm.JvmTarget;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import dev.weft.threads.Admission;
import dev.weft.threads.Workers;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.reflect.Proxy;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.ThrowingConsumer;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What lets a run stop changes no result, and what it leaves behind harms no other. How soon it stops is measured in a JVM of its own, by the system tests. */
class StoppedRunTest {
    static List<Target> targets() {
        return Agreement.targets();
    }

    @ParameterizedTest
    @MethodSource("targets")
    void theStoppableCopyOfAKernelGivesTheSameBits(Target target) {
        try (Engine plain = new Engine(target, 1);
                Engine stoppable = new Engine(alwaysStoppable(target), 1)) {
            for (long seed = 0; seed < Long.getLong("weft.stoppable.count", 12); seed++) {
                RandomGraph random = new RandomGraph(seed);
                List<Tensor> expected =
                        plain.compile(random.graph, ScheduleHints.DEFAULT).run(random.inputs);
                List<Tensor> actual =
                        stoppable.compile(random.graph, ScheduleHints.DEFAULT).run(random.inputs);
                for (int output = 0; output < expected.size(); output++) {
                    assertThat(actual.get(output)
                                    .data()
                                    .mismatch(expected.get(output).data()))
                            .as("the first byte that differs, for seed %d", seed)
                            .isNegative();
                }
            }
        }
    }

    private static Target alwaysStoppable(Target real) {
        return (Target) Proxy.newProxyInstance(
                Target.class.getClassLoader(), new Class<?>[] {Target.class}, (_, method, arguments) -> {
                    Object result = method.invoke(real, arguments);
                    return result instanceof CompiledKernel code ? new StoppableCopy(code) : result;
                });
    }

    private record StoppableCopy(CompiledKernel code) implements CompiledKernel {
        private static final MemorySegment NEVER = Arena.global().allocate(Long.BYTES);

        @Override
        public int run(MemorySegment[] buffers, long[] sizes, long firstTile, long endTile, MemorySegment scratch) {
            return code.runStoppably(buffers, sizes, firstTile, endTile, scratch, NEVER);
        }

        @Override
        public void close() {
            code.close();
        }
    }

    @Test
    void compilingThatOutlivesItsRunReadsThatRunsValues() {
        Tensor sizes = Tensor.of(new long[] {2, 3});
        Thread caller = Thread.currentThread();
        CompletableFuture<Boolean> reused = new CompletableFuture<>();
        CompletableFuture<long[]> read = new CompletableFuture<>();
        try (Engine engine = new Engine(Targets.AUTO, 1)) {
            try {
                assertThatThrownBy(() -> engine.compiling(List.of(sizes), tensors -> {
                            caller.interrupt();
                            reused.join();
                            return read.complete(tensors.getFirst().toLongArray());
                        }))
                        .isInstanceOf(RunStoppedException.class);
                assertThat(Thread.interrupted()).isTrue();
                sizes.data().fill((byte) 1);
            } finally {
                reused.complete(true);
            }
            assertThat(read.join()).containsExactly(2, 3);
        }
    }

    /** Leaves the block to be zeroed by another thread. */
    private static void abandon(Pool pool, long bytes) {
        assertStops(() -> pool.allocate(bytes));
    }

    @Test
    void aBlockThatIsStillBeingZeroedRefusesNoLaterRun() {
        long limit = 48 << 20;
        try (Engine engine = new Engine("jvm", 1, limit)) {
            Pool pool = engine.working();
            abandon(pool, limit);
            pool.budget().take(limit);
            pool.budget().giveBack(limit);

            abandon(pool, limit);
            pool.allocate(limit).release();
            assertThat(pool.liveBytes()).isZero();
            assertThat(pool.idleBytes()).isEqualTo(limit);
        }
    }

    private static Target slowToAllocate(ThrowingConsumer<Arena> delay) {
        Target real = new JvmTarget(false);
        return (Target) Proxy.newProxyInstance(
                Target.class.getClassLoader(), new Class<?>[] {Target.class}, (_, method, arguments) -> {
                    if (method.getName().equals("allocate")) {
                        delay.accept((Arena) arguments[0]);
                    }
                    return method.invoke(real, arguments);
                });
    }

    @Test
    void closingWaitsForThatBlockAndFreesIt() {
        CompletableFuture<Arena> used = new CompletableFuture<>();
        Target slow = slowToAllocate(arena -> {
            used.complete(arena);
            Thread.sleep(100);
        });
        try (Engine engine = new Engine(slow, 1)) {
            abandon(engine.working(), 16 << 20);
        }
        assertThat(used.join().scope().isAlive()).isFalse();
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void runsThatKeepStoppingLeaveOneBlockToBeZeroed(boolean pooled) {
        AtomicInteger begun = new AtomicInteger();
        CompletableFuture<Boolean> stopped = new CompletableFuture<>();
        Supplier<MemorySegment> endless = () -> {
            begun.incrementAndGet();
            stopped.join();
            return MemorySegment.NULL;
        };
        Target slow = slowToAllocate(_ -> {
            var _ = endless.get();
        });
        try (Engine engine = new Engine(slow, 1)) {
            try {
                for (int run = 0; run < 5; run++) {
                    if (pooled) {
                        abandon(engine.working(), 8 << 20);
                    } else {
                        assertStops(() -> engine.working().awaitZeroed(8 << 20, endless));
                    }
                }
                assertThat(engine.working().liveBytes()).isEqualTo(pooled ? 8 << 20 : 0);
            } finally {
                stopped.complete(true);
            }
        }
        assertThat(begun).hasValue(1);
    }

    /** Only the zeroing is long in the first, and only the conversion in the second. */
    @ParameterizedTest
    @MethodSource("targets")
    void makingALargeTensorStopsARunButNotTheUser(Target target) {
        Tensor bytes = Tensor.zeros(DataType.INT8, 1 << 16);
        Tensor large = Tensor.zeros(DataType.INT8, 8 << 20);
        List<Supplier<Tensor>> makers =
                List.of(() -> Tensor.zeros(DataType.INT64, 1 << 20), () -> bytes.to(DataType.INT16), large::copy);
        try (Engine engine = new Engine(target, 1)) {
            for (Supplier<Tensor> maker : makers) {
                Tensor expected = Storage.forRun(engine.working(), _ -> {}, maker);
                assertStops(() -> Storage.forRun(engine.working(), _ -> {}, maker));
                Thread.currentThread().interrupt();
                try {
                    assertThat(maker.get().data().mismatch(expected.data())).isNegative();
                } finally {
                    assertThat(Thread.interrupted()).isTrue();
                }
            }
        }
    }

    @Test
    void anInterruptOfWeftsOwnThreadStopsNoRun() {
        try (Engine engine = new Engine(Targets.AUTO, 1)) {
            assertThat(engine.compiling(() -> {
                        Thread.currentThread().interrupt();
                        Interrupts.check();
                        return "compiled";
                    }))
                    .isEqualTo("compiled");
        }
    }

    @Test
    void virtualThreadsThatWaitForTheCompilerLeaveTheirTurnsToOthers() throws Exception {
        int places = 2 * Workers.PROCESSORS;
        Admission admission = new Admission();
        CountDownLatch admitted = new CountDownLatch(places);
        CompletableFuture<Boolean> compiled = new CompletableFuture<>();
        try (Engine engine = new Engine(Targets.AUTO, 1);
                ExecutorService virtual = Executors.newVirtualThreadPerTaskExecutor()) {
            try {
                for (int place = 0; place < places; place++) {
                    virtual.execute(() -> admission.run(null, false, () -> {
                        admitted.countDown();
                        return engine.compiling(compiled::join);
                    }));
                }
                admitted.await();
                assertThat(virtual.submit(() -> admission.run(Duration.ofSeconds(10), false, () -> "served"))
                                .get())
                        .isEqualTo("served");
            } finally {
                compiled.complete(true);
            }
        }
    }
}
