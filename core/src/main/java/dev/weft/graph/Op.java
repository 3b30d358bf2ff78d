package dev.weft.graph;

import dev.weft.tensor.DataType;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** What a node computes from its operands. */
public sealed interface Op permits Op.Input, Op.Constant, Op.Reshape, Op.Comprehension, Primitive {
    /** The caller sees the declared type. If that is not arithmetic, the node has its bits. */
    record Input(String name, DataType declared) implements Op {

        @Override
        public boolean equals(@Nullable Object other) {
            return other instanceof Input that && name.equals(that.name) && declared == that.declared;
        }

        @Override
        public int hashCode() {
            return Objects.hash(name, declared);
        }
    }

    /** A fixed tensor. The name is the initialiser's, or empty for a value that the compiler made. */
    record Constant(String name, ConstantData data) implements Op {

        @Override
        public boolean equals(@Nullable Object other) {
            return other instanceof Constant that && name.equals(that.name) && data.equals(that.data);
        }

        @Override
        public int hashCode() {
            return Objects.hash(name, data);
        }
    }

    /** The one operand's elements in the same order under another shape. It moves no data. */
    record Reshape() implements Op {

        @Override
        public boolean equals(@Nullable Object other) {
            return other instanceof Reshape;
        }

        @Override
        public int hashCode() {
            return 1;
        }
    }

    /**
     * Each element is the body at that element's indices, or the reduction of the body over further indices. Indices
     * are numbered over the node's axes and then over {@code reduced}, and all start at 0.
     *
     * @param reducer null exactly when nothing is reduced
     */
    record Comprehension(List<Formula> reduced, @Nullable Reducer reducer, Expr body) implements Op {
        public Comprehension {
            reduced = List.copyOf(reduced);
        }

        @Override
        public boolean equals(@Nullable Object other) {
            return other instanceof Comprehension that
                    && reducer == that.reducer
                    && body.equals(that.body)
                    && reduced.equals(that.reduced);
        }

        @Override
        public int hashCode() {
            return body.hashCode() * 31 + reduced.hashCode();
        }
    }
}
