package dev.weft.profile;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weft.WeftException;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import java.util.List;
import org.junit.jupiter.api.Test;

class ShapeStringsTest {
    @Test
    void sizesAndAType() {
        assertThat(ShapeStrings.of(DataType.FLOAT32, 2, 3)).isEqualTo("float32[2, 3]");
        assertThat(ShapeStrings.of(DataType.FLOAT32)).isEqualTo("float32[]");
    }

    @Test
    void tensors() {
        assertThat(ShapeStrings.of(List.of(Tensor.zeros(DataType.FLOAT32, 2), Tensor.zeros(DataType.INT64, 1, 2))))
                .isEqualTo("float32[2], int64[1, 2]");
        assertThat(ShapeStrings.of(List.of())).isEmpty();
    }

    @Test
    void aTensorThatHoldsSizes() {
        assertThat(ShapeStrings.ofSizes(DataType.INT8, Tensor.of(new int[] {4, 5})))
                .isEqualTo("int8[4, 5]");
        assertThat(ShapeStrings.ofSizes(DataType.INT8, Tensor.of(new long[] {1L << 40})))
                .isEqualTo("int8[1099511627776]");
        assertThat(ShapeStrings.ofSizes(DataType.INT8, Tensor.scalar(7))).isEqualTo("int8[]");
        for (Tensor wrong : List.of(Tensor.zeros(DataType.FLOAT32, 2), Tensor.zeros(DataType.INT64, 1, 2))) {
            assertThatThrownBy(() -> ShapeStrings.ofSizes(DataType.INT8, wrong))
                    .isInstanceOf(WeftException.class)
                    .hasMessageContaining(wrong.info().toString());
        }
    }
}
