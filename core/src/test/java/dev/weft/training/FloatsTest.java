package dev.weft.training;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class FloatsTest {
    @ParameterizedTest
    @ValueSource(ints = {1, 7, 2048, 2049, 5003}) // both sides of a block's edge
    void reachesEveryElementOnce(int count) {
        double[] values =
                new Random(count).doubles(count).map(value -> (float) value).toArray();
        for (DataType type : List.of(DataType.FLOAT32, DataType.FLOAT64)) {
            Tensor tensor = Tensor.of(values).to(type).copy();
            assertThat(Floats.sumOfSquares(tensor))
                    .isCloseTo(Arrays.stream(values).map(value -> value * value).sum(), within(1e-9));
            Floats.scale(tensor, 0.5);
            assertThat(tensor.to(DataType.FLOAT64).toDoubleArray())
                    .containsExactly(
                            Arrays.stream(values).map(value -> value / 2).toArray());
            Floats.set(tensor, 0, type == DataType.FLOAT32 ? Float.MAX_VALUE : Double.MAX_VALUE);
            assertThat(Floats.firstNotFinite(tensor)).isEqualTo(-1);
            Floats.set(tensor, count - 1, Double.NaN);
            assertThat(Floats.firstNotFinite(tensor)).isEqualTo(count - 1);
        }
    }
}
