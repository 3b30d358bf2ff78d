package dev.weft.vm;

import static dev.weft.tensor.DataType.FLOAT32;
import static dev.weft.tensor.DataType.INT32;
import static dev.weft.tensor.DataType.INT64;
import static dev.weft.vm.Programs.refused;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.WeftException;
import dev.weft.memory.Storage;
import dev.weft.tensor.Tensor;
import dev.weft.tensor.internal.TensorAccess;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;

class BuiltinTest {
    private final Tensor matrix = Tensor.zeros(FLOAT32, 2, 3);

    private static Object call(String name, Object... arguments) {
        return Builtin.named("vm.builtin." + name).call(arguments);
    }

    @Test
    void sizesGoThroughTheHeap() {
        long[] heap = (long[]) call("alloc_shape_heap", null, 3);
        call("match_shape", matrix, heap, 2, 1, 2, 0, 3, "x");
        call("match_shape", Shape.of(9, 2), heap, 2, 2, 0, 3, 2);
        call("match_prim_value", 7, heap, 1, 0, "n");
        assertThat(heap).containsExactly(7, 0, 2);
        assertThat(call("make_shape", heap, 2, 0, 5, 1, 2)).isEqualTo(Shape.of(5, 2));
        assertThat(call("make_shape", null, 0)).isEqualTo(Shape.of());
        assertThat(call("make_prim_value", heap, 1, 0)).isEqualTo(7L);
        refused(() -> call("make_shape", heap, 1, 1, 3), "no heap slot 3 among 3");
        refused(() -> call("make_shape", heap, 2, 0, 3), "rank 2 does not fit");
    }

    @Test
    void aMismatchNamesParameterAxisSymbolAndBothSizes() {
        long[] heap = {2, 8};
        refused(
                () -> call("match_shape", matrix, heap, 2, 3, 0, 3, 1, "input mask", "batch", "length"),
                "input mask: axis 1 has size 3, but length is 8");
        refused(() -> call("match_shape", matrix, heap, 2, 3, 0, 3, 1, "x"), "x: axis 1 has size 3, but symbol 1 is 8");
        refused(() -> call("match_shape", matrix, null, 2, 0, 4, 2, 0, "x"), "x: axis 0 has size 2, but must be 4");
        refused(() -> call("match_shape", matrix, null, 0, "x"), "x: expected rank 0, but got the tensor float32[2,3]");
        refused(() -> call("match_prim_value", 7, heap, 3, 1, "n", "length"), "n: the value is 7, but length is 8");
    }

    @Test
    void kindChecksReportExpectedAndActual() {
        call("check_tensor_info", matrix, 2, FLOAT32, "x");
        call("check_tensor_info", matrix, -1, "x");
        call("check_shape_info", Shape.of(1), 1, null);
        call("check_tuple_info", Tuple.of(1, 2), 2);
        call("check_prim_value_info", 1, INT64, "n");
        call("check_func_info", Builtin.COPY, "f");
        refused(
                () -> call("check_tensor_info", matrix, 2, INT64, "x"),
                "x: expected a tensor of int64 with rank 2, but got the tensor float32[2,3]");
        refused(() -> call("check_tensor_info", matrix, 1, "x"), "x: expected a tensor with rank 1");
        refused(() -> call("check_tensor_info", null, -1), "expected a tensor, but got null");
        refused(
                () -> call("check_shape_info", Shape.of(1), 2, "s"),
                "s: expected a shape with rank 2, but got shapetuple[1]");
        refused(() -> call("check_tuple_info", Tuple.of(1), 2, "t"), "t: expected a tuple of 2, but got a tuple of 1");
        refused(
                () -> call("check_prim_value_info", 1, FLOAT32, "n"),
                "n: expected a value of float32, but got the integer 1");
        refused(() -> call("check_func_info", 1, "f"), "f: expected a function");
    }

    @Test
    void tensorsAreViewsOfStorage() {
        Storage storage = (Storage) call("alloc_storage", null, Shape.of(2, 4), -1, INT32, "global");
        Tensor view = (Tensor) call("alloc_tensor", storage, 8, Shape.of(2, 3), FLOAT32);
        assertThat(view.data().address()).isEqualTo(storage.segment().address() + 8);
        assertThat(((Tensor) call("reshape", view, Shape.of(6))).data()).isEqualTo(view.data());
        assertThat(call("shape_of", view)).isEqualTo(Shape.of(2, 3));
        Tensor moved = (Tensor) call("ensure_zero_offset", view);
        assertThat(moved.data().address())
                .isEqualTo(TensorAccess.storageOf(moved).segment().address());
        assertThat(call("ensure_zero_offset", moved)).isSameAs(moved);
        refused(() -> call("alloc_tensor", storage, 12, Shape.of(2, 3), FLOAT32), "but its storage has 32");
        refused(() -> call("alloc_storage", null, Shape.of(-2, -4), 0, INT32, "global"), "negative");
        refused(() -> call("alloc_storage", null, Shape.of(1L << 31, 1L << 31), 0, INT32, "global"), "too large");
        refused(() -> call("alloc_storage", null, Shape.of(1), 1, INT32, "global"), "no device 1");
    }

    @Test
    void tuplesShapesAndConditions() {
        Object tuple = call("make_tuple", 1, matrix);
        assertThat(call("tuple_getitem", tuple, 1)).isSameAs(matrix);
        call("tuple_reset_item", tuple, 1);
        assertThat(call("tuple_getitem", tuple, 1)).isNull();
        refused(() -> call("tuple_getitem", tuple, 1L << 32), "outside a tuple of 2");
        assertThat(call("tensor_to_shape", Tensor.of(new short[] {4, 5}))).isEqualTo(Shape.of(4, 5));
        refused(() -> call("tensor_to_shape", matrix), "a vector of int16, int32 or int64");
        assertThat(call("read_if_cond", Tensor.of(new int[] {256, 0}))).isEqualTo(true);
        assertThat(call("read_if_cond", Tensor.scalar(false))).isEqualTo(false);
        refused(() -> call("read_if_cond", matrix), "float32[2,3]");
        refused(() -> call("read_if_cond", Tensor.of(new int[0])), "int32[0]");
    }

    @Test
    void toDeviceCopiesAndDebugFunctionsGetTheLocationFirst() {
        Tensor tensor = Tensor.of(new long[] {1, 2});
        Tensor copy = (Tensor) Programs.direct("to_device", tensor, 1, 0);
        tensor.data().fill((byte) 0);
        assertThat(copy.toLongArray()).containsExactly(1, 2);
        Programs.refused(() -> Programs.direct("to_device", tensor, 2, 0), "no device of type 2");
        Object[][] seen = new Object[1][];
        Registry.register("builtin_test.debug", arguments -> seen[0] = arguments);
        try {
            assertThat(Programs.direct("invoke_debug_func", null, "builtin_test.debug", "a.tc:3", 5))
                    .isNull();
        } finally {
            Registry.remove("builtin_test.debug");
        }
        assertThat(seen[0]).containsExactly("a.tc:3", 5L);
    }

    @Test
    void dynamicCallsAppendTheSizes() {
        List<Object> seen = new ArrayList<>();
        call("call_tir_dyn", (PackedFunction) arguments -> seen.addAll(List.of(arguments)), matrix, Shape.of(4, 5));
        assertThat(seen).containsExactly(matrix, 4L, 5L);
    }

    @Test
    void anyArgumentsGiveAResultOrAUserError() {
        Object[] values = {
            null,
            -1,
            0,
            1,
            2,
            3,
            Long.MAX_VALUE,
            0.5,
            true,
            "global",
            INT32,
            Shape.of(),
            Shape.of(2, 3),
            Shape.of(-1),
            matrix,
            Tuple.of(1),
            new long[2],
            Storage.collected(8),
            Builtin.COPY
        };
        Random random = new Random(3);
        for (Builtin builtin : Builtin.values()) {
            for (int i = 0; i < 1000; i++) {
                try {
                    builtin.call(random.ints(random.nextInt(7), 0, values.length)
                            .mapToObj(k -> values[k])
                            .toArray());
                } catch (WeftException e) {
                    assertThat(e.getMessage()).isNotBlank();
                }
            }
        }
    }
}
