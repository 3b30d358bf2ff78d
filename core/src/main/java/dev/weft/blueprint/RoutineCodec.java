package dev.weft.blueprint;

import dev.weft.format.Decoder;
import dev.weft.format.Encoder;
import dev.weft.fuse.Routine;
import dev.weft.fuse.RoutineVerifier;
import dev.weft.fuse.Stage;
import dev.weft.graph.Atom;
import dev.weft.graph.Expr;
import dev.weft.graph.Formula;
import dev.weft.graph.Origin;
import dev.weft.graph.Primitive;
import dev.weft.graph.Reducer;
import java.util.ArrayList;
import java.util.List;

/** The saved form of a routine. A stage's shape and the row axes follow from the rest, so they cannot contradict it. */
final class RoutineCodec {
    private RoutineCodec() {}

    static void write(Encoder out, Routine routine) {
        out.number(routine.slots().size());
        for (Routine.Slot slot : routine.slots()) {
            FormulaCodec.write(out, slot.type());
            out.name(slot.role());
        }
        out.number(routine.stages().size());
        for (Stage stage : routine.stages()) {
            write(out, stage);
        }
        Primitive primitive = routine.primitive();
        if (primitive != null) {
            PrimitiveCodec.write(out, primitive);
        }
    }

    private static void write(Encoder out, Stage stage) {
        Stage.Reduction reduction = stage.reduction();
        Origin division = stage.division();
        out.number(stage.target());
        out.flag(reduction != null);
        if (reduction != null) {
            FormulaCodec.write(out, reduction.extents());
            out.name(reduction.reducer());
            ExprCodec.write(out, reduction.term());
        }
        ExprCodec.write(out, stage.result());
        out.flag(division != null);
        if (division != null) {
            OriginCodec.write(out, division);
        }
    }

    static Routine read(Decoder in, List<Atom.Symbol> symbols) {
        List<Routine.Slot> slots = new ArrayList<>();
        for (int left = in.count(); left > 0; left--) {
            slots.add(new Routine.Slot(FormulaCodec.readType(in), in.name("role", Routine.Role.values())));
        }
        List<Stage> stages = new ArrayList<>();
        for (int left = in.count(); left > 0; left--) {
            int target = in.integer("a stage's slot", 0, slots.size() - 1);
            List<Formula> shape = slots.get(target).type().shape();
            Stage.Reduction reduction = in.flag()
                    ? new Stage.Reduction(
                            FormulaCodec.readList(in), in.name("reducer", Reducer.values()), ExprCodec.read(in))
                    : null;
            Expr result = ExprCodec.read(in);
            stages.add(new Stage(target, shape, reduction, result, in.flag() ? OriginCodec.read(in) : null));
        }
        return stages.isEmpty()
                ? RoutineVerifier.assemble(slots, PrimitiveCodec.read(in), symbols)
                : RoutineVerifier.assemble(slots, stages, symbols);
    }
}
