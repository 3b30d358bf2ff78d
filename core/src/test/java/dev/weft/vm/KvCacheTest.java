package dev.weft.vm;

import static dev.weft.vm.Programs.builtin;
import static dev.weft.vm.Programs.direct;
import static dev.weft.vm.Programs.program;
import static dev.weft.vm.Programs.refused;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

class KvCacheTest {
    private static Object cache(String operation, Object... arguments) {
        return direct("attention_kv_cache_" + operation, arguments);
    }

    /** Row r is (r, -r). */
    private static Tensor rows(List<Long> values) {
        return Tensor.of(
                values.stream().flatMapToLong(r -> LongStream.of(r, -r)).toArray(), values.size(), 2);
    }

    private static List<Long> range(long start, long count) {
        return LongStream.range(start, start + count).boxed().toList();
    }

    private static void assertHolds(Object cache, List<Long> values) {
        Tensor view = (Tensor) cache("view", cache, Shape.of(values.size(), 2));
        assertThat(view.toLongArray()).isEqualTo(rows(values).toLongArray());
    }

    @Test
    void agreesWithAList() {
        Random random = new Random(1);
        Object cache = cache("create", rows(List.of()), Shape.of(0, 2), -1);
        List<Long> expected = new ArrayList<>();
        for (long step = 0; step < 300; step++) {
            int choice = random.nextInt(20);
            if (choice == 0) {
                cache("array_clear", Tuple.of(cache));
                expected.clear();
            } else if (choice < 4) {
                expected = new ArrayList<>(range(100 * step, expected.size()));
                cache("update", cache, rows(expected));
            } else if (choice < 8) {
                int kept = random.nextInt(expected.size() + 1);
                cache("array_popn", Tuple.of(cache), expected.size() - kept);
                expected.subList(kept, expected.size()).clear();
            } else {
                List<Long> more = range(100 * step, random.nextInt(9));
                cache("append", cache, rows(more));
                expected.addAll(more);
            }
            assertHolds(cache, expected);
        }
    }

    @Test
    void aWindowAgreesWithWritingRowByRow() {
        Random random = new Random(2);
        for (int trial = 0; trial < 60; trial++) {
            int window = 1 + random.nextInt(9);
            int sinks = random.nextInt(window);
            Object cache = cache("create", rows(List.of()), Shape.of(random.nextInt(12), 2), 0);
            List<Long> expected = new ArrayList<>();
            for (long written = 0; written < 40; ) {
                List<Long> more = range(written, random.nextInt(window - sinks + 1));
                if (sinks == 0) {
                    cache("window_override", cache, rows(more), window);
                } else {
                    cache("window_override_with_sinks", cache, rows(more), window, sinks);
                }
                for (long row : more) {
                    if (row < window) {
                        expected.add(row);
                    } else {
                        expected.set((int) (sinks + (row - window) % (window - sinks)), row);
                    }
                }
                written += more.size();
                assertHolds(cache, expected);
            }
        }
    }

    @Test
    void aRefusalChangesNothing() {
        Object cache = cache("create", rows(range(0, 4)), Shape.of(4, 2), 3);
        Object shorter = cache("create", rows(range(0, 1)), Shape.of(4, 2), -1);
        refused(() -> cache("create", rows(range(0, 1)), Shape.of(4, 2), 5), "cannot fill 5 rows of 4");
        refused(() -> cache("append", cache, Tensor.zeros(DataType.INT32, 1, 2)), "do not match");
        refused(() -> cache("append", cache, Tensor.zeros(DataType.INT64, 1, 3)), "do not match");
        refused(() -> cache("update", cache, rows(range(0, 2))), "holds 3 rows, but got 2");
        refused(() -> cache("view", cache, Shape.of(2, 2)), "holds [3, 2]");
        refused(() -> cache("array_popn", Tuple.of(cache, shorter), 2), "cannot drop 2 rows of 1");
        refused(() -> cache("window_override", cache, rows(range(0, 1)), 2), "more than the window");
        refused(() -> cache("window_override_with_sinks", cache, rows(range(0, 3)), 4, 2), "do not fit");
        assertHolds(cache, range(0, 3));
    }

    @Test
    void aViewSharesMemoryButAReturnedOneIsTheCallers() {
        Object cache = cache("create", rows(range(1, 1)), Shape.of(4, 2), -1);
        Executable executable = program(1, b -> b.emitRet(builtin(b, "attention_kv_cache_view", b.r(0))));
        try (VirtualMachine vm = executable.vmLoadExecutable()) {
            Tensor view = (Tensor) cache("view", cache);
            Tensor returned = (Tensor) vm.invoke("main", cache);
            cache("update", cache, rows(range(9, 1)));
            assertThat(List.of(view.getLong(0), returned.getLong(0))).containsExactly(9L, 1L);
        }
    }
}
