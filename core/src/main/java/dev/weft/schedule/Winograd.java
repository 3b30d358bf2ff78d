package dev.weft.schedule;

import dev.weft.graph.Expr;
import dev.weft.graph.Operator;
import java.util.List;

/**
 * Winograd's minimal filtering along one axis: {@code outputs} neighbouring results of a filter with three taps, from
 * {@link #points} products. Filter and data are evaluated as polynomials at 0, at pairs of opposite points and at
 * infinity; the products of those values are interpolated back.
 */
enum Winograd {
    /** At 0, 1, -1 and infinity. */
    TWO(2) {
        @Override
        List<Expr> weights(List<Expr> g) {
            Expr even = times(0.5, g.get(0).plus(g.get(2)));
            return List.of(times(-1, g.get(0)), fma(0.5, g.get(1), even), fma(-0.5, g.get(1), even), g.get(2));
        }

        @Override
        List<Expr> data(List<Expr> d) {
            return List.of(
                    d.get(2).minus(d.get(0)),
                    d.get(2).plus(d.get(1)),
                    d.get(2).minus(d.get(1)),
                    d.get(3).minus(d.get(1)));
        }

        @Override
        List<Expr> results(List<Expr> m) {
            return List.of(
                    m.get(0).plus(m.get(1).plus(m.get(2))),
                    m.get(1).minus(m.get(2)).plus(m.get(3)));
        }
    },

    /** At 0, NEAR, -NEAR, FAR, -FAR and infinity. */
    FOUR(4) {
        @Override
        List<Expr> weights(List<Expr> g) {
            double gap = NEAR * NEAR - FAR * FAR;
            return List.of(
                    times(1 / (NEAR * NEAR * FAR * FAR), g.get(0)),
                    times(1 / (2 * NEAR * NEAR * gap), at(NEAR, g)),
                    times(1 / (2 * NEAR * NEAR * gap), at(-NEAR, g)),
                    times(-1 / (2 * FAR * FAR * gap), at(FAR, g)),
                    times(-1 / (2 * FAR * FAR * gap), at(-FAR, g)),
                    g.get(2));
        }

        private Expr at(double point, List<Expr> g) {
            return fma(point, fma(point, g.get(2), g.get(1)), g.get(0));
        }

        @Override
        List<Expr> data(List<Expr> d) {
            Expr nearEven = fma(-FAR * FAR, d.get(2), d.get(4));
            Expr nearOdd = fma(-FAR * FAR, d.get(1), d.get(3));
            Expr farEven = fma(-NEAR * NEAR, d.get(2), d.get(4));
            Expr farOdd = fma(-NEAR * NEAR, d.get(1), d.get(3));
            return List.of(
                    fma(-NEAR * NEAR, fma(-FAR * FAR, d.get(0), d.get(2)), nearEven),
                    fma(NEAR, nearOdd, nearEven),
                    fma(-NEAR, nearOdd, nearEven),
                    fma(FAR, farOdd, farEven),
                    fma(-FAR, farOdd, farEven),
                    fma(-NEAR * NEAR, nearOdd, fma(-FAR * FAR, d.get(3), d.get(5))));
        }

        @Override
        List<Expr> results(List<Expr> m) {
            Expr nearSum = m.get(1).plus(m.get(2));
            Expr nearGap = m.get(1).minus(m.get(2));
            Expr farSum = m.get(3).plus(m.get(4));
            Expr farGap = m.get(3).minus(m.get(4));
            return List.of(
                    m.get(0).plus(nearSum).plus(farSum),
                    fma(NEAR, nearGap, times(FAR, farGap)),
                    fma(NEAR * NEAR, nearSum, times(FAR * FAR, farSum)),
                    fma(NEAR * NEAR * NEAR, nearGap, fma(FAR * FAR * FAR, farGap, m.get(5))));
        }
    };

    /** Nearly each other's reciprocals, which keeps the coefficients and so the errors small; all powers are exact. */
    private static final double NEAR = 0.625;

    private static final double FAR = 1.5;

    final int outputs;
    final int points;

    Winograd(int outputs) {
        this.outputs = outputs;
        this.points = outputs + 2;
    }

    /** From the three taps to a factor for each point. */
    abstract List<Expr> weights(List<Expr> g);

    /** From as many neighbouring inputs as there are points to the other factor for each. */
    abstract List<Expr> data(List<Expr> d);

    /** From the product at each point to the outputs. */
    abstract List<Expr> results(List<Expr> m);

    private static Expr times(double factor, Expr value) {
        return Expr.number(value.type(), factor).times(value);
    }

    private static Expr fma(double factor, Expr value, Expr addend) {
        return Expr.apply(Operator.FMA, Expr.number(value.type(), factor), value, addend);
    }
}
