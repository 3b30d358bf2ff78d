package dev.weft.vm;

import static dev.weft.memory.Pool.PAGE_BYTES;
import static dev.weft.tensor.DataType.INT8;
import static dev.weft.vm.Programs.builtin;
import static dev.weft.vm.Programs.program;
import static dev.weft.vm.Programs.refused;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import dev.weft.RunStoppedException;
import dev.weft.memory.Pool;
import dev.weft.tensor.Tensor;
import dev.weft.vm.internal.NestedFunction;
import dev.weft.vm.internal.VmAccess;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class LeasesTest {
    @AutoClose
    private final Pool pool = new Pool();

    private final List<Long> livePages = new ArrayList<>();
    private final List<Tensor> stashed = new ArrayList<>();
    private final Map<String, PackedFunction> host = Map.of(
            "fill",
                    arguments -> {
                        ((Tensor) arguments[0]).data().fill(((Long) arguments[1]).byteValue());
                        return null;
                    },
            "observe", arguments -> livePages.add(pool.liveBytes() / PAGE_BYTES),
            "stash", arguments -> stashed.add((Tensor) arguments[0]),
            "segment", arguments -> ((Tensor) arguments[0]).data());

    /** A tensor of four bytes, filled with the first input. No other register refers to its storage. */
    private static Argument filled(ExecutableBuilder b, String scope) {
        Argument register = builtin(b, "alloc_storage", Argument.VM, Shape.of(4), 0, INT8, scope);
        b.emitCall(
                "vm.builtin.alloc_tensor",
                List.of(register, b.imm(0), b.convertConstant(Shape.of(4)), b.convertConstant(INT8)),
                register);
        b.call("fill", register, b.r(0));
        return register;
    }

    private static void clearAndObserve(ExecutableBuilder b, Argument register) {
        b.emitCall("vm.builtin.null_value", List.of(), register);
        b.call("observe");
    }

    private VirtualMachine machine(Executable executable) {
        return VmAccess.sharing(executable, host, pool);
    }

    @Test
    void storageGoesBackWhenNothingLeadsToIt() {
        machine(program(1, b -> {
                    Argument tensor = filled(b, "global");
                    Argument tuple = builtin(b, "make_tuple", builtin(b, "null_value"), tensor);
                    Argument closure = builtin(b, "make_closure", b.f("main"), tuple);
                    clearAndObserve(b, tensor);
                    clearAndObserve(b, tuple);
                    clearAndObserve(b, closure);

                    tensor = filled(b, "global");
                    tuple = builtin(b, "make_tuple", tensor);
                    clearAndObserve(b, tensor);
                    builtin(b, "tuple_reset_item", tuple, 0);
                    b.emitRet(b.call("observe"));
                }))
                .invoke("main", 1);
        assertThat(livePages).containsExactly(1L, 1L, 0L, 1L, 0L);
    }

    @Test
    void aReturnKeepsOnlyTheResult() {
        ExecutableBuilder b = new ExecutableBuilder();
        b.beginFunction("inner", 1);
        filled(b, "global");
        b.emitRet(filled(b, "global"));
        b.endFunction();
        b.beginFunction("main", 1);
        Argument result = b.call("inner", b.r(0));
        b.emitCall("inner", List.of(b.imm(9)));
        b.call("observe");
        b.emitRet(result);
        b.endFunction();
        assertThat(((Tensor) machine(b.get()).invoke("main", 5)).toByteArray()).containsOnly(5);
        assertThat(livePages).containsExactly(1L);
    }

    @Test
    void resultsOutliveLaterRunsAndThePool() {
        VirtualMachine vm = machine(program(
                1,
                b -> b.emitRet(
                        builtin(b, "make_tuple", filled(b, "result"), builtin(b, "make_tuple", filled(b, "global"))))));
        Tuple first = (Tuple) vm.invoke("main", 1);
        vm.invoke("main", 2);
        assertThat(pool.liveBytes()).isZero();
        assertThat(pool.peakBytes()).isEqualTo(PAGE_BYTES);
        pool.close();
        assertThat(((Tensor) first.get(0)).toByteArray()).containsOnly(1);
        assertThat(((Tensor) ((Tuple) first.get(1)).get(0)).toByteArray()).containsOnly(1);
    }

    @Test
    void anExceptionGivesEverythingBack() {
        VirtualMachine vm =
                machine(program(1, b -> b.emitRet(builtin(b, "reshape", filled(b, "global"), Shape.of(5)))));
        refused(() -> vm.invoke("main", 1), "cannot reshape");
        assertThat(pool.liveBytes()).isZero();
        assertThat(pool.idleBytes()).isEqualTo(PAGE_BYTES);
    }

    @Test
    void aHostObjectKeepsTheStorageItMayWrap() {
        VirtualMachine vm = machine(program(1, b -> b.emitRet(b.call("segment", filled(b, "global")))));
        MemorySegment first = (MemorySegment) vm.invoke("main", 1);
        vm.invoke("main", 2);
        assertThat(first.toArray(ValueLayout.JAVA_BYTE)).containsOnly(1);
    }

    @Test
    void aTensorKeptOnTheSideFailsRatherThanShowAnotherRunsData() {
        machine(program(1, b -> b.emitRet(b.call("stash", filled(b, "global")))))
                .invoke("main", 1);
        assertThatIllegalStateException().isThrownBy(stashed.getFirst()::toByteArray);
    }

    @Test
    void aReturnedConstantIsTheCallersOwn() {
        VirtualMachine vm = machine(program(0, b -> b.emitRet(builtin(b, "reshape", Tensor.scalar(7), Shape.of(1)))));
        ((Tensor) vm.invoke("main")).data().fill((byte) 0);
        assertThat(((Tensor) vm.invoke("main")).toIntArray()).containsExactly(7);
    }

    @Test
    void deeplyNestedAndSharedTuplesAreWalkedOnce() {
        Object nest = Tensor.scalar(1);
        for (int depth = 0; depth < 50_000; depth++) {
            nest = Tuple.of(nest, nest);
        }
        assertThat(machine(program(1, b -> b.emitRet(b.r(0)))).invoke("main", nest))
                .isSameAs(nest);
    }

    @Test
    void aRunThatIsStoppedWhileItWaitsForABlockAsksForNoSecond() {
        List<Long> requests = new ArrayList<>();
        Pool.Source stopping = new Pool.Source() {
            @Override
            public MemorySegment allocate(Arena arena, long bytes) {
                return arena.allocate(bytes);
            }

            @Override
            public <T> T make(long bytes, Supplier<T> maker, Consumer<T> unwanted) {
                requests.add(bytes);
                unwanted.accept(maker.get());
                throw new RunStoppedException("stopped", true);
            }
        };
        NestedFunction allocate = (_, caller) -> caller.allocate(1 << 20);
        try (Pool own = new Pool(0, Long.MAX_VALUE, stopping)) {
            VirtualMachine machine =
                    VmAccess.sharing(program(0, b -> b.emitRet(b.call("allocate"))), Map.of("allocate", allocate), own);
            refused(() -> machine.invoke("main"), "stopped");
        }
        assertThat(requests).hasSize(1);
    }
}
