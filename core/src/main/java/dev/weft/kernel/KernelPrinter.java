package dev.weft.kernel;

import dev.weft.graph.Scalars;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The text form of a kernel. */
public final class KernelPrinter {
    private KernelPrinter() {}

    public static String print(Kernel kernel) {
        StringBuilder text = new StringBuilder("kernel " + kernel.name() + " {\n");
        append(text, kernel.body(), "  ");
        return text.append("}\n").toString();
    }

    private static void append(StringBuilder text, List<Statement> block, String indent) {
        for (Statement statement : block) {
            text.append(indent).append(line(statement)).append('\n');
            List<Statement> body = statement instanceof Statement.Loop loop
                    ? loop.body()
                    : statement instanceof Statement.If branch ? branch.body() : null;
            if (body != null) {
                append(text, body, indent + "  ");
                text.append(indent).append("}\n");
            }
        }
    }

    private static String line(Statement statement) {
        return switch (statement) {
            case Statement.Constant s ->
                define(s.result()) + Scalars.toString(s.result().type(), s.bits());
            case Statement.Argument s -> define(s.result()) + "argument " + s.position();
            case Statement.Compute s -> define(s.result()) + s.operator() + " " + s.arguments();
            case Statement.Call s -> define(s.result()) + "call " + s.function() + " " + s.arguments();
            case Statement.Broadcast s -> define(s.result()) + "broadcast " + s.scalar();
            case Statement.Ramp s -> define(s.result()) + "ramp";
            case Statement.FirstLanes s -> define(s.result()) + "first " + s.count();
            case Statement.Fold s -> define(s.result()) + "fold " + s.operator() + " " + s.vector();
            case Statement.Assign s -> s.variable() + " := " + s.source();
            case Statement.Locate(Pointer pointer, Value offset) ->
                pointer + ": " + pointer.element() + "* = " + memory(pointer.buffer()) + " + " + offset;
            case Statement.Load s -> define(s.result()) + s.address() + masked(s.mask());
            case Statement.LoadStrided s -> define(s.result()) + s.address() + " by " + s.stride() + masked(s.mask());
            case Statement.Store s -> s.address() + " = " + s.source() + masked(s.mask());
            case Statement.Loop s ->
                "for " + s.counter() + " in " + s.begin() + ":" + s.end() + " by " + s.step() + " {";
            case Statement.If s -> "if " + s.condition() + " {";
            case Statement.Check s -> "check " + s.condition() + " else fail " + s.status() + " with " + s.detail();
            case Statement.Prefetch s -> "prefetch " + s.address();
            case Statement.TileProduct s -> s.toString();
            case Statement.TileTranspose s -> s.toString();
            case Statement.Place s -> define(s.result()) + s.coordinate();
            case Statement.Barrier _ -> "barrier";
            case Statement.DotBytes s -> define(s.result()) + s.sum() + " + dot " + s.unsigned() + ", " + s.signed();
            case Statement.WarpProduct s -> s.toString();
        };
    }

    private static String memory(int buffer) {
        return buffer == Pointer.SCRATCH ? "scratch" : buffer == Pointer.SHARED ? "shared" : "buffer" + buffer;
    }

    private static String define(Value value) {
        return value + ": " + value.type() + (value.isVector() ? "x" + value.lanes() : "") + " = ";
    }

    private static String masked(@Nullable Value mask) {
        return mask == null ? "" : " where " + mask;
    }
}
