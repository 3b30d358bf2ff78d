package dev.weft.onnx.operators;

import dev.weft.graph.Expr;
import dev.weft.graph.GraphSource.Underdetermined;
import dev.weft.onnx.lower.Call;
import dev.weft.onnx.lower.Value;
import dev.weft.tensor.DataType;
import java.util.List;

/** Operators that pass values through. */
enum Conversion implements OnnxOperator {
    Identity("1: X"),
    Dropout("1: X is_test=int ratio=float consumed_inputs=ints ->2 6: X is_test=int ratio=float ->2"
            + " 7: X ratio=float ->2 12: X ratio? training_mode? seed=int ->2");

    private final String signatures;

    Conversion(String signatures) {
        this.signatures = signatures;
    }

    @Override
    public String signatures() {
        return signatures;
    }

    @Override
    public List<Value> lower(Call call) throws Underdetermined {
        Value x = call.input(0);
        return switch (this) {
            case Identity -> List.of(x);
            case Dropout -> dropout(call, x);
        };
    }

    private static List<Value> dropout(Call call, Value x) throws Underdetermined {
        boolean training = call.opset() < 7
                ? call.node().integer("is_test", 0) == 0
                : call.has("training_mode") && !isZero(call, "training_mode");
        if (training && !(call.has("ratio") && isZero(call, "ratio"))) {
            throw call.fail("dropping at random, in training mode, is not supported");
        }
        DataType maskType = call.opset() < 10 ? x.element() : DataType.BOOL;
        return List.of(x, call.step(x.shape()).map(Expr.number(maskType, 1)));
    }

    private static boolean isZero(Call call, String name) throws Underdetermined {
        return call.elements(call.cast(call.scalar(name), DataType.BOOL))
                .getFirst()
                .equals(Expr.bool(false));
    }
}
