package dev.weft.schedule;

import dev.weft.graph.Atom;
import dev.weft.graph.Expr;
import dev.weft.graph.Formula;
import dev.weft.graph.Origin;
import dev.weft.graph.Scalars;
import dev.weft.tensor.DataType;
import java.util.Objects;
import java.util.function.ToLongFunction;
import org.jspecify.annotations.Nullable;

/** Why a kernel gave up. */
public sealed interface Failure {
    /** The message, given the value that the kernel reported. */
    String describe(long detail, ToLongFunction<Atom> sizes);

    record OutOfBounds(Expr.Site site, DataType subscriptType, Formula extent) implements Failure {
        @Override
        public boolean equals(@Nullable Object other) {
            return other instanceof OutOfBounds that
                    && site.equals(that.site)
                    && subscriptType == that.subscriptType
                    && extent.equals(that.extent);
        }

        @Override
        public int hashCode() {
            return Objects.hash(site, subscriptType, extent);
        }

        @Override
        public String describe(long detail, ToLongFunction<Atom> sizes) {
            return site.describe(Scalars.toString(subscriptType, detail), extent.evaluate(sizes));
        }
    }

    record DivisionByZero(Origin origin) implements Failure {
        @Override
        public String describe(long detail, ToLongFunction<Atom> sizes) {
            return origin.describe("integer division by zero");
        }
    }
}
