package dev.weft.cli;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.function.LongFunction;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

class FootprintTest {
    private static final long MIB = 1 << 20;

    private static List<String> growth(LongFunction<Footprint> sample) {
        return Footprint.growth(LongStream.range(0, 20).mapToObj(sample).toList(), 32 * MIB);
    }

    @Test
    void eachKindOfLeakIsNamed() {
        assertThat(growth(at -> new Footprint(4 * at * MIB, 0, at * MIB, at * MIB, at, at)))
                .containsExactly(
                        "resident memory grew by 40.0 MiB",
                        "the live heap grew by 10.0 MiB",
                        "machine code grew by 10.0 MiB",
                        "threads grew by 10",
                        "open files grew by 10");
    }

    @Test
    void warmingUpASpikeAndALargerHeapAreNoLeaks() {
        assertThat(growth(at -> new Footprint(Math.min(at, 5) * 100 * MIB, 0, 0, 0, 0, 0)))
                .isEmpty();
        assertThat(growth(at -> new Footprint(at == 19 ? 900 * MIB : 0, 0, 0, 0, 0, 0)))
                .isEmpty();
        assertThat(growth(at -> new Footprint(at * 10 * MIB, at * 10 * MIB, 0, 0, 0, 0)))
                .isEmpty();
    }
}
