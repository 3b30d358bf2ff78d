package dev.weft.target.x86;

import dev.weft.graph.Operator;
import dev.weft.kernel.Address;
import dev.weft.kernel.Statement;
import dev.weft.kernel.Value;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Lays a kernel's statements out in a line, in the order of their code, with what each reads and writes. */
final class Steps {
    /** How many times a loop is assumed to run. */
    private static final double TRIPS = 10;

    /** A loop's steps run from its entry, where nothing is read or written, to its closing test. */
    static final class Span {
        final Statement.Loop loop;
        final @Nullable Span outer;
        final int entry;
        final double frequency;
        int exit;

        /** Whether it holds no loop and no tile statement. */
        boolean innermost = true;

        Span(Statement.Loop loop, @Nullable Span outer, int entry) {
            this.loop = loop;
            this.outer = outer;
            this.entry = entry;
            this.frequency = outer == null ? TRIPS : TRIPS * outer.frequency;
        }
    }

    /**
     * A statement, or a part of a loop's control.
     *
     * @param block equal for the statements of one list
     * @param span the nearest loop around it
     */
    record Step(
            Statement statement,
            @Nullable Value result,
            List<Value> reads,
            int block,
            @Nullable Span span) {
        boolean clobbersVectors() {
            return statement instanceof Statement.TileProduct || statement instanceof Statement.TileTranspose;
        }

        /** Whether a constant in this position becomes part of the instruction. */
        boolean takesImmediate(int position) {
            return position == 1
                    && statement instanceof Statement.Compute compute
                    && (compute.operator() == Operator.SHIFT_LEFT || compute.operator() == Operator.SHIFT_RIGHT);
        }
    }

    private final List<Step> steps = new ArrayList<>();
    private int blocks;

    private Steps() {}

    static List<Step> of(List<Statement> body) {
        Steps flattened = new Steps();
        flattened.add(body, null);
        return flattened.steps;
    }

    private void add(List<Statement> body, @Nullable Span span) {
        int block = blocks++;
        for (Statement statement : body) {
            List<Value> reads = new ArrayList<>(3);
            Step step = new Step(statement, collect(statement, reads), reads, block, span);
            steps.add(step);
            if (span != null && (step.clobbersVectors() || statement instanceof Statement.Loop)) {
                span.innermost = false;
            }
            if (statement instanceof Statement.If branch) {
                add(branch.body(), span);
            } else if (statement instanceof Statement.Loop loop) {
                Span inner = new Span(loop, span, steps.size());
                steps.add(new Step(loop, null, List.of(), block, inner));
                add(loop.body(), inner);
                inner.exit = steps.size();
                // The counter is read twice: to advance it and to test it.
                steps.add(new Step(loop, null, List.of(loop.counter(), loop.counter(), loop.end()), block, inner));
            }
        }
    }

    /** Adds what a statement reads to the list, and returns what it writes. */
    private static @Nullable Value collect(Statement statement, List<Value> reads) {
        return switch (statement) {
            case Statement.Compute s -> all(reads, s.arguments(), s.result());
            case Statement.Constant s -> s.result();
            case Statement.Argument s -> s.result();
            case Statement.Call s -> all(reads, s.arguments(), s.result());
            case Statement.Broadcast s -> all(reads, List.of(s.scalar()), s.result());
            case Statement.Ramp s -> s.result();
            case Statement.FirstLanes s -> all(reads, List.of(s.count()), s.result());
            case Statement.Fold s -> all(reads, List.of(s.vector()), s.result());
            case Statement.Assign s -> all(reads, List.of(s.source()), s.variable());
            case Statement.Locate s ->
                all(reads, List.of(s.offset()), s.result().value());
            case Statement.Load s -> all(access(reads, s.address(), s.mask()), List.of(), s.result());
            case Statement.LoadStrided s -> all(access(reads, s.address(), s.mask()), List.of(s.stride()), s.result());
            case Statement.Store s -> all(access(reads, s.address(), s.mask()), List.of(s.source()), null);
            case Statement.Prefetch s -> all(access(reads, s.address(), null), List.of(), null);
            case Statement.OnGrid _ -> throw new IllegalStateException("only a GPU has " + statement);
            case Statement.Loop s -> all(reads, List.of(s.begin(), s.end()), s.counter());
            case Statement.If s -> all(reads, List.of(s.condition()), null);
            case Statement.Check s -> all(reads, List.of(s.condition(), s.detail()), null);
            case Statement.TileProduct s -> all(reads, operands(s), null);
            case Statement.TileTranspose s ->
                all(reads, List.of(s.from().value(), s.fromStride(), s.to().value(), s.toStride()), null);
        };
    }

    private static @Nullable Value all(List<Value> reads, List<Value> values, @Nullable Value result) {
        for (int position = 0; position < values.size(); position++) {
            reads.add(values.get(position));
        }
        return result;
    }

    private static List<Value> access(List<Value> reads, Address address, @Nullable Value mask) {
        reads.add(address.base().value());
        if (address.index() != null) {
            reads.add(address.index());
        }
        if (mask != null) {
            reads.add(mask);
        }
        return reads;
    }

    private static List<Value> operands(Statement.TileProduct tile) {
        return List.of(
                tile.rows(),
                tile.depth(),
                tile.left().value(),
                tile.leftRowStride(),
                tile.leftDepthStride(),
                tile.right().value(),
                tile.sums().value(),
                tile.sumsRowStride(),
                tile.accumulate(),
                tile.ahead().value(),
                tile.aheadStride(),
                Objects.requireNonNullElse(tile.grades(), tile.right()).value());
    }
}
