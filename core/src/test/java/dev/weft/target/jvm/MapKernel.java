package dev.weft.target.jvm;

import dev.weft.graph.Expr;
import dev.weft.graph.Expressions;
import dev.weft.graph.MathFunction;
import dev.weft.graph.Operator;
import dev.weft.kernel.Address;
import dev.weft.kernel.Kernel;
import dev.weft.kernel.Pointer;
import dev.weft.kernel.Statement;
import dev.weft.kernel.Value;
import dev.weft.target.CompiledKernel;
import dev.weft.target.Target;
import dev.weft.tensor.DataType;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Applies an expression to every element. Operand n is buffer n + 1, and the result goes to buffer 0. */
public final class MapKernel implements AutoCloseable {
    private final CompiledKernel compiled;
    private int valueCount;

    public MapKernel(Target target, Expr root) {
        int lanes = Math.max(1, target.vectorBytes() / root.type().bytes());
        Value first = value(DataType.INT64, 1);
        Value end = value(DataType.INT64, 1);
        Value zero = value(DataType.INT64, 1);
        Value index = value(DataType.INT64, 1);
        List<Statement> body = new ArrayList<>(List.of(
                new Statement.Argument(first, Kernel.FIRST_TILE),
                new Statement.Argument(end, Kernel.END_TILE),
                new Statement.Constant(zero, 0)));
        List<Statement> loop = new ArrayList<>();
        Map<Expr, Value> values = new HashMap<>();
        int bufferCount = 1;
        for (Expr part : Expressions.parts(root)) {
            Value result = value(part.type(), lanes);
            values.put(part, result);
            if (part instanceof Expr.Literal literal) {
                body.add(new Statement.Constant(result, literal.bits()));
            } else if (part instanceof Expr.Read read) {
                bufferCount = Math.max(bufferCount, read.operand() + 2);
                loop.add(new Statement.Load(result, locate(body, read.operand() + 1, read, zero, index), null));
            } else if (part instanceof Expr.Apply apply) {
                List<Value> arguments =
                        apply.arguments().stream().map(values::get).toList();
                loop.add(
                        apply.operation() instanceof MathFunction function
                                ? new Statement.Call(result, function, arguments)
                                : new Statement.Compute(result, (Operator) apply.operation(), arguments));
            }
        }
        loop.add(new Statement.Store(locate(body, 0, root, zero, index), values.get(root), null));
        body.add(new Statement.Loop(index, first, end, lanes, loop));
        compiled = target.compile(new Kernel("map", bufferCount, 0, valueCount, body));
    }

    public static Expr operand(DataType type, int position) {
        return new Expr.Read(type, position, List.of());
    }

    /** The count is a multiple of the lanes. */
    public void run(long count, MemorySegment... buffers) {
        int status = compiled.run(buffers, new long[0], 0, count, MemorySegment.ofArray(new long[16]));
        if (status != 0) {
            throw new IllegalStateException("status " + status);
        }
    }

    private Address locate(List<Statement> body, int buffer, Expr element, Value zero, Value index) {
        Pointer pointer = new Pointer(value(DataType.INT64, 1), buffer, element.type());
        body.add(new Statement.Locate(pointer, zero));
        return new Address(pointer, index, 0);
    }

    private Value value(DataType type, int valueLanes) {
        return new Value(valueCount++, type, valueLanes);
    }

    @Override
    public void close() {
        compiled.close();
    }
}
