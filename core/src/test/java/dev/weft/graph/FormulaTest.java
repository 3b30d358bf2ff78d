package dev.weft.graph;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Random;
import java.util.function.ToLongFunction;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.junit.jupiter.api.Test;

/** Formulas simplify as they are built, and the prover's answers keep kernels inside their buffers. */
class FormulaTest {
    private static final Formula N = Formula.symbol("n");
    private static final Formula M = Formula.symbol("m");
    private static final Formula I = Formula.index(0);

    /** A formula beside a plain evaluation of the same steps. */
    private record Pair(Formula formula, ToLongFunction<long[]> value) {}

    private static Pair random(Random random, int depth) {
        if (depth == 0) {
            int leaf = random.nextInt(5);
            long constant = random.nextInt(13) - 4L;
            return leaf < 3
                    ? new Pair(List.of(N, M, I).get(leaf), at -> at[leaf])
                    : new Pair(Formula.of(constant), _ -> constant);
        }
        Pair a = random(random, random.nextInt(depth));
        Pair b = random(random, depth - 1);
        long c = 1L + random.nextInt(5);
        return switch (random.nextInt(8)) {
            case 0, 1 -> new Pair(a.formula.plus(b.formula), at -> a.value.applyAsLong(at) + b.value.applyAsLong(at));
            case 2 -> new Pair(a.formula.minus(b.formula), at -> a.value.applyAsLong(at) - b.value.applyAsLong(at));
            case 3 -> new Pair(a.formula.times(b.formula), at -> a.value.applyAsLong(at) * b.value.applyAsLong(at));
            case 4 -> new Pair(b.formula.dividedBy(c), at -> Math.floorDiv(b.value.applyAsLong(at), c));
            case 5 -> new Pair(b.formula.modulo(Formula.of(c)), at -> Math.floorMod(b.value.applyAsLong(at), c));
            case 6 ->
                new Pair(a.formula.min(b.formula), at -> Math.min(a.value.applyAsLong(at), b.value.applyAsLong(at)));
            default ->
                new Pair(a.formula.max(b.formula), at -> Math.max(a.value.applyAsLong(at), b.value.applyAsLong(at)));
        };
    }

    private static long evaluate(Formula formula, long[] at) {
        return formula.evaluate(atom -> at[List.of(N, M, I).indexOf(Formula.of(atom))]);
    }

    @Property(tries = 3000, seed = "1")
    void simplifyingKeepsTheValueAndWhatIsProvedIsTrue(@ForAll long seed) {
        Pair pair = random(new Random(seed), 4);
        boolean proved = new Bounds(List.of(N), List.of()).isInRange(pair.formula, N.plus(M));
        for (long n = 1; n < 7; n++) {
            for (long m = 0; m < 4; m++) {
                for (long i = 0; i < n; i++) {
                    long[] at = {n, m, i};
                    long value = pair.value.applyAsLong(at);
                    if (evaluate(pair.formula, at) != value || (proved && (value < 0 || value >= n + m))) {
                        throw new AssertionError(
                                pair.formula + " at n=" + n + " m=" + m + " i0=" + i + " should be " + value);
                    }
                }
            }
        }
    }

    @Test
    void equalPolynomialsAreEqual() {
        assertThat(N.plus(M).times(N.minus(M))).isEqualTo(N.times(N).minus(M.times(M)));
        assertThat(N.times(M).times(384).dividedBy(N.times(32))).isEqualTo(M.times(12));
    }

    @Test
    void provesWindowsReversalsAndGuardedReads() {
        Formula windows = N.plus(-3).dividedBy(2).plus(1);
        Bounds bounds = new Bounds(List.of(windows, Formula.of(3)), List.of());
        assertThat(bounds.isInRange(I.times(2).plus(Formula.index(1)), N)).isTrue();
        assertThat(bounds.isInRange(I.times(2).plus(Formula.index(1)).plus(1), N))
                .isFalse();

        Bounds all = new Bounds(List.of(N), List.of());
        Expr positive = Expr.of(Formula.ZERO).lessThan(Expr.of(I));
        assertThat(all.isInRange(N.minus(I).plus(-1), N)).isTrue();
        assertThat(all.isInRange(I.plus(-1), N)).isFalse();
        assertThat(all.assuming(positive, true).isInRange(I.plus(-1), N)).isTrue();
        assertThat(all.assuming(positive, false).isInRange(I.plus(-1), N)).isFalse();
    }

    @Test
    void highIndicesAreToldApartThoughTheyShareBits() {
        for (int used = 0; used < 130; used++) {
            Formula formula = Formula.index(used).dividedBy(3).plus(Formula.index(used + 32));
            for (int asked = 0; asked < 200; asked++) {
                boolean occurs = asked == used || asked == used + 32;
                assertThat(formula.uses(asked)).isEqualTo(occurs);
                assertThat(Expressions.uses(Expr.of(formula), asked)).isEqualTo(occurs);
                assertThat(formula.withIndex(asked, Formula.ONE).equals(formula))
                        .isEqualTo(!occurs);
            }
        }
    }
}
