package dev.weft.runtime;

import static dev.weft.tensor.DataType.FLOAT32;
import static dev.weft.tensor.DataType.INT8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weft.WeftException;
import dev.weft.blueprint.Blueprint;
import dev.weft.blueprint.Boundary;
import dev.weft.format.Edits;
import dev.weft.fuse.Routine;
import dev.weft.fuse.Routine.Role;
import dev.weft.fuse.Routine.Slot;
import dev.weft.fuse.Stage;
import dev.weft.graph.Assumption;
import dev.weft.graph.Atom;
import dev.weft.graph.Expr;
import dev.weft.graph.Formula;
import dev.weft.graph.GraphSource.Port;
import dev.weft.graph.Origin;
import dev.weft.graph.Reducer;
import dev.weft.graph.TensorType;
import dev.weft.memory.Storage;
import dev.weft.schedule.ScheduleHints;
import dev.weft.tensor.Tensor;
import dev.weft.tensor.internal.TensorAccess;
import dev.weft.vm.Executable;
import dev.weft.vm.ExecutableBuilder;
import dev.weft.vm.PackedFunction;
import dev.weft.vm.Shape;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** Well-formed files that lie in ways which random edits would seldom find. Kernels run between guard pages. */
class ForgedProgramTest {
    private static final Origin ORIGIN = new Origin.OnnxNode("forged", "Op", 0);
    private static final Formula N = Formula.symbol("N");
    private static final Formula I = Formula.index(0);
    private static final Formula FOUR = Formula.of(4);
    private static final Expr ZERO = Expr.number(FLOAT32, 0);

    private final Engine engine = new Engine(new GuardedTarget(Targets.choose(Targets.AUTO)), 1);

    @AfterEach
    void close() {
        engine.close();
    }

    private static Slot slot(Role role, Formula... shape) {
        return new Slot(new TensorType(FLOAT32, List.of(shape)), role);
    }

    private static Expr read(int slot, Formula... subscripts) {
        return Expr.read(FLOAT32, slot, List.of(subscripts));
    }

    private static Tensor floats(long count) {
        return Tensor.zeros(FLOAT32, count);
    }

    /** The last slot is written, and a constant slot gets a weight of 16 bytes. The one symbol is N. */
    private PackedFunction load(List<Slot> slots, Stage.Reduction reduction, Expr result, Assumption... assumptions) {
        Stage stage = new Stage(slots.size() - 1, slots.getLast().type().shape(), reduction, result, null);
        Routine routine = new Routine(slots, List.of(stage), List.of(List.of()));
        TreeMap<Integer, Integer> bound = new TreeMap<>();
        for (int slot = 0; slot < slots.size(); slot++) {
            bound.putAll(routine.isConstant(slot) ? Map.of(slot, 0) : Map.of());
        }
        Boundary boundary = new Boundary(
                "forged",
                List.of(new Port("x", FLOAT32, List.of(N))),
                List.of(new TensorType(FLOAT32, List.of(N))),
                List.of(),
                List.of(assumptions),
                new TreeMap<>(),
                new TreeMap<>());
        Blueprint blueprint = new Blueprint(
                boundary,
                ScheduleHints.DEFAULT,
                List.of(N),
                List.of(new Blueprint.Stored(16, destination -> destination.fill((byte) 0))),
                List.of(new Blueprint.Step("kernel", routine, List.of(ORIGIN), bound)),
                List.of());
        Executable executable = new ExecutableBuilder().get();
        executable.importModule(new KernelModule(blueprint, null));
        KernelModule loaded =
                (KernelModule) Edits.load(Edits.save(executable)).imports().getFirst();
        return Objects.requireNonNull(loaded.link(engine).functions().get("kernel"));
    }

    /** From four floats to N. */
    private PackedFunction map(Expr result, Assumption... assumptions) {
        return load(List.of(slot(Role.INPUT, FOUR), slot(Role.OUTPUT, N)), null, result, assumptions);
    }

    private static void assertRefused(PackedFunction kernel, String fragment, Object... arguments) {
        assertThatThrownBy(() -> kernel.call(arguments))
                .isInstanceOf(WeftException.class)
                .hasMessageContaining(fragment);
    }

    @Test
    void anUnprovedSubscriptIsCheckedAsItRuns() {
        PackedFunction kernel = map(read(0, I));
        Tensor output = floats(3);
        kernel.call(new Object[] {Tensor.of(new float[] {1, 2, 3, 4}), output, Shape.of(3)});
        assertThat(output.toFloatArray()).containsExactly(1, 2, 3);
        assertRefused(kernel, "index 4 is out of bounds", floats(4), floats(5), Shape.of(5));
    }

    @Test
    void theLaunchItselfChecksTheAssumptions() {
        assertRefused(
                map(read(0, I), new Assumption(N, FOUR, ORIGIN)),
                "must be equal",
                floats(4),
                floats(999),
                Shape.of(999));
    }

    @Test
    void aGuardThatWrapsProvesNothing() {
        Expr narrow = Expr.select(Expr.of(INT8, I).lessThan(Expr.integer(INT8, 4)), read(0, I), ZERO);
        assertRefused(map(narrow), "does not fit int8", floats(4), floats(200), Shape.of(200));
        Expr wide = read(0, I.times(1L << 62).min(Formula.of(3)));
        assertRefused(map(wide), "does not fit in 64 bits", floats(4), floats(3), Shape.of(3));
    }

    @Test
    void aFalseAssumptionCannotLicenseThePackingOfAWeight() {
        List<Slot> slots = List.of(slot(Role.INPUT, N, FOUR), slot(Role.CONSTANT, FOUR), slot(Role.OUTPUT, N, FOUR));
        Expr term = read(0, I, Formula.index(2))
                .times(read(1, Formula.index(1).plus(Formula.index(2).times(100))));
        Stage.Reduction sum = new Stage.Reduction(List.of(FOUR), Reducer.SUM, term);
        PackedFunction kernel = load(slots, sum, sum.total(), new Assumption(N, Formula.of(-5000), ORIGIN));
        assertRefused(kernel, "must be equal", floats(4), floats(4), Shape.of(1));
    }

    @Test
    void anEmptyReductionDoesNotExcuseItsResult() {
        Stage.Reduction sum = new Stage.Reduction(List.of(N), Reducer.SUM, read(0, I));
        PackedFunction kernel = load(
                List.of(slot(Role.INPUT, N), slot(Role.OUTPUT)),
                sum,
                sum.total().plus(read(0, Formula.ZERO)));
        assertRefused(kernel, "out of bounds", floats(0), floats(1), Shape.of(0));
    }

    @Test
    void negativeExtentsAndEndlessReductionsAreRefused() {
        Formula shorter = N.plus(-2);
        PackedFunction kernel = load(List.of(slot(Role.OUTPUT, shorter, shorter)), null, ZERO);
        assertRefused(kernel, "the extent N - 2 is -2", floats(4), Shape.of(0));
        Stage.Reduction sum =
                new Stage.Reduction(List.of(N), Reducer.SUM, Expr.of(I).cast(FLOAT32));
        assertRefused(load(List.of(slot(Role.OUTPUT)), sum, sum.total()), "longer than", floats(1), Shape.of(1L << 50));
    }

    @Test
    void malformedRoutinesDoNotLoad() {
        assertThatThrownBy(() -> load(List.of(slot(Role.CONSTANT, FOUR)), null, ZERO))
                .hasMessageContaining("kernel 0: a stage writes");
        assertThatThrownBy(() -> load(List.of(slot(Role.CONSTANT, FOUR, FOUR), slot(Role.OUTPUT)), null, ZERO))
                .hasMessageContaining("size of its slot");
        assertThatThrownBy(() -> map(read(1, I))).hasMessageContaining("not yet written");
        assertThatThrownBy(() -> map(read(0, Formula.index(1)))).hasMessageContaining("nothing binds i1");
        assertThatThrownBy(() -> map(read(0, I, I))).hasMessageContaining("rank");
        assertThatThrownBy(() -> map(read(0, Formula.of(new Atom.Binary(Atom.Kind.QUOTIENT, N, N)))))
                .hasMessageContaining("simplest form");
    }

    @Test
    void wrongArgumentsAreRefused() {
        PackedFunction kernel = map(ZERO);
        Tensor readOnly = TensorAccess.over(Storage.borrowed(floats(2).data().asReadOnly()), 0, FLOAT32, 2);
        assertRefused(kernel, "takes 3 arguments", floats(4));
        assertRefused(kernel, "argument 0 must be a tensor", "x", floats(2), Shape.of(2));
        assertRefused(kernel, "must be a shape with the sizes [N]", floats(4), floats(2), Shape.of());
        assertRefused(kernel, "negative size", floats(4), floats(2), Shape.of(-2));
        assertRefused(kernel, "of 12 bytes", floats(4), floats(2), Shape.of(3));
        assertRefused(kernel, "must be float32[4]", Tensor.of(new int[4]), floats(2), Shape.of(2));
        assertRefused(kernel, "read-only", floats(4), readOnly, Shape.of(2));
        engine.close();
        assertRefused(kernel, "after close", floats(4), floats(2), Shape.of(2));
    }
}
