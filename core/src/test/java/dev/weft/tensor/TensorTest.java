package dev.weft.tensor;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weft.WeftException;
import dev.weft.memory.Storage;
import dev.weft.tensor.internal.TensorAccess;
import java.lang.foreign.ValueLayout;
import java.math.BigInteger;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;

class TensorTest {
    @Test
    void arraysComeBackAsTheyWentIn() {
        assertThat(Tensor.of(new float[] {1.5f, -2}).toFloatArray()).containsExactly(1.5f, -2);
        assertThat(Tensor.of(new double[] {1e300}).toDoubleArray()).containsExactly(1e300);
        assertThat(Tensor.of(new long[] {Long.MIN_VALUE + 1}).toLongArray()).containsExactly(Long.MIN_VALUE + 1);
        assertThat(Tensor.of(new int[] {-7, 8}).toIntArray()).containsExactly(-7, 8);
        assertThat(Tensor.of(new short[] {-7, 8}).toShortArray()).containsExactly(-7, 8);
        assertThat(Tensor.of(new byte[] {-7, 8}).toByteArray()).containsExactly(-7, 8);
        assertThat(Tensor.of(new boolean[] {true, false}).toBooleanArray()).containsExactly(true, false);
    }

    @Test
    void noShapeIsAVectorAndAnEmptyShapeIsAScalar() {
        assertThat(Tensor.of(new float[1])).hasToString("float32[1]");
        assertThat(Tensor.of(new float[1], new long[0])).hasToString("float32[]");
        assertThat(Tensor.scalar(3L)).hasToString("int64[]");
        assertThat(Tensor.zeros(DataType.BOOL, 4, 0).elementCount()).isZero();
    }

    @Test
    void aSliceIsAViewAlongTheFirstAxis() {
        Tensor whole = Tensor.of(new int[] {1, 2, 3, 4, 5, 6}, 3, 2);
        Tensor last = whole.slice(1, 3).slice(1, 2);
        whole.data().setAtIndex(ValueLayout.JAVA_INT, 5, 7);
        assertThat(last).hasToString("int32[1,2]");
        assertThat(last.toIntArray()).containsExactly(5, 7);
        assertThat(whole.slice(3, 3).slice(0, 0)).hasToString("int32[0,2]");
        assertThat(Tensor.of(new String[] {"a", "b", "c"}).slice(1, 2).toStringArray())
                .containsExactly("b");
        assertThatThrownBy(() -> whole.slice(2, 4)).hasMessage("int32[3,2] has no slice from 2 to 4");
    }

    @Test
    void conversionsFollowTheElementType() {
        assertThat(Tensor.of(new byte[] {-1}).toFloatArray()).containsExactly(-1);
        assertThat(Tensor.of(new byte[] {-1}).asUnsigned().toFloatArray()).containsExactly(255);
        assertThat(Tensor.of(new short[] {-1}).asUnsigned().toIntArray()).containsExactly(65535);
        assertThat(Tensor.of(new int[] {-1}).asUnsigned().toLongArray()).containsExactly(4294967295L);
        assertThat(Tensor.of(new float[] {-2.9f, 0.5f}).toLongArray()).containsExactly(-2, 0);
        assertThat(Tensor.of(new float[] {0, 0.5f}).toBooleanArray()).containsExactly(false, true);
    }

    @Property(seed = "1", tries = 300)
    void uint64RoundsToTheNearestDouble(@ForAll long bits) {
        assertThat(Tensor.scalar(bits).asUnsigned().getDouble(0))
                .isEqualTo(new BigInteger(Long.toUnsignedString(bits)).doubleValue());
    }

    @Test
    void reshapeSharesMemoryAndCopyDoesNot() {
        long[] shape = {2, 3};
        Tensor tensor = Tensor.zeros(DataType.INT32, shape);
        shape[0] = 9;
        Tensor view = tensor.reshape(6);
        Tensor copy = tensor.copy();
        tensor.data().setAtIndex(ValueLayout.JAVA_INT, 4, 7);
        assertThat(tensor.shape()).containsExactly(2, 3);
        assertThat(tensor.data().address() % Storage.ALIGNMENT).isZero();
        assertThat(view.getLong(4)).isEqualTo(7);
        assertThat(copy.toIntArray()).containsOnly(0);
    }

    @Test
    void infoHasRowMajorStrides() {
        TensorInfo info = Tensor.zeros(DataType.FLOAT64, 2, 3, 4).info();
        assertThat(info).isEqualTo(TensorInfo.of(DataType.FLOAT64, 2, 3, 4)).hasToString("float64[2,3,4]");
        assertThat(info.strides()).containsExactly(12L, 4L, 1L);
        assertThat(TensorInfo.of(DataType.INT16, 1L << 20, 1L << 20).byteSize()).isEqualTo(1L << 41);
    }

    @Test
    void badSizesAreRefused() {
        refused(() -> Tensor.of(new float[5], 2, 3), "float32[2,3] needs 6 values, but got 5");
        refused(() -> Tensor.zeros(DataType.INT8, 2, -1), "negative");
        refused(() -> Tensor.zeros(DataType.INT8, 1L << 32, 1L << 32), "too large");
        refused(() -> Tensor.zeros(DataType.INT8, 1L << 50), "cannot allocate");
        refused(() -> Tensor.of(new int[6]).reshape(4), "cannot reshape int32[6] to int32[4]");
        refused(() -> Tensor.of(new int[6]).getLong(6), "no element 6");
        refused(() -> Tensor.of(new int[6]).size(1), "no axis 1");
        refused(() -> TensorAccess.over(Storage.collected(8), 5, DataType.INT32, 1), "needs 4 bytes at offset 5");
        refused(() -> TensorAccess.over(Storage.collected(8), Long.MAX_VALUE, DataType.INT32, 1), "needs 4 bytes");
    }

    private static void refused(ThrowingCallable action, String message) {
        assertThatThrownBy(action).isInstanceOf(WeftException.class).hasMessageContaining(message);
    }
}
