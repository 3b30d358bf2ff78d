package dev.weft.runtime;

import dev.weft.fuse.Fusion;
import dev.weft.fuse.Group;
import dev.weft.graph.Expr;
import dev.weft.graph.Formula;
import dev.weft.graph.GraphBuilder;
import dev.weft.graph.MathFunction;
import dev.weft.graph.Node;
import dev.weft.graph.Origin;
import dev.weft.graph.Reducer;
import dev.weft.graph.TensorType;
import dev.weft.optimize.Optimizer;
import dev.weft.schedule.ScheduleHints;
import dev.weft.target.Target;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import dev.weft.threads.Workers;
import java.util.List;

/**
 * Compiles a small graph beside the caller, who is still reading the JVM's first model. The later stages of the compiler
 * are then loaded and linked when that model reaches them, which is a good part of their cost in a cold JVM.
 */
final class WarmUp {
    private static final int WIDTH = 64;

    /** Set once any model has reached the compiler's later stages or starts at them, and so warms them itself. */
    private static volatile boolean overtaken;

    private WarmUp() {}

    static void overtake() {
        overtaken = true;
    }

    /** Returns how many kernels it made before it was overtaken. */
    static int run(Target target) {
        int made = 0;
        // Classes of the jvm target would only crowd the JIT.
        for (Group group : overtaken || target.callsJava() ? List.<Group>of() : groups()) {
            if (!overtaken) {
                HostCode.compile(group.routine(), ScheduleHints.DEFAULT, target, Workers.PROCESSORS)
                        .closer()
                        .run();
                made++;
            }
        }
        return made;
    }

    /** A product with weights, and a chain over its rows. */
    static List<Group> groups() {
        DataType type = DataType.FLOAT32;
        Formula rows = Formula.symbol("rows");
        List<Formula> shape = List.of(rows, Formula.of(WIDTH));
        List<Formula> depth = Formula.listOf(WIDTH);
        Formula row = Formula.index(0);
        Formula column = Formula.index(1);
        Formula step = Formula.index(2);
        GraphBuilder builder = new GraphBuilder("warm-up");
        builder.at(new Origin.Source("warm-up", 1, 1, ""));
        Node input = builder.input("x", new TensorType(type, shape));
        Node weights = builder.constant(Tensor.zeros(type, WIDTH, WIDTH));
        Expr term = Expr.read(type, 0, List.of(row, step)).times(Expr.read(type, 1, List.of(step, column)));
        Node product = builder.reduce(List.of(input, weights), shape, Reducer.SUM, depth, term);
        Expr element = Expr.read(type, 0, List.of(row, column));
        Node sums = builder.reduce(List.of(product), List.of(rows), Reducer.SUM, depth, element);
        Expr share = Expr.apply(MathFunction.EXP, element.over(Expr.read(type, 1, List.of(row))));
        builder.output("y", builder.map(List.of(product, sums), shape, share));
        return Fusion.fuse(Optimizer.optimize(builder.build(), true), true);
    }
}
