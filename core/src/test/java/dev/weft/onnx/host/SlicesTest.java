package dev.weft.onnx.host;

import static dev.weft.interrupt.Stops.assertStops;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.tensor.Tensor;
import java.util.stream.IntStream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class SlicesTest {
    private static final int COUNT = 3 << 17;
    private static final Tensor SOURCE = Tensor.of(IntStream.range(0, COUNT).toArray());

    private static Tensor copyInRuns(int length) {
        Slices slices = new Slices(SOURCE.type(), COUNT);
        for (int first = 0; first < COUNT; first += length) {
            slices.copy(first, SOURCE, first, Math.min(length, COUNT - first));
        }
        return slices.finish(COUNT);
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 1000, 1 << 17, (1 << 17) + 1, COUNT})
    void runsOfAnyLengthArriveWholeAndCanBeStopped(int length) {
        assertThat(copyInRuns(length).data().mismatch(SOURCE.data())).isNegative();
        assertStops(() -> copyInRuns(length));
    }
}
