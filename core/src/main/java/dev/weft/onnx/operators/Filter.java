package dev.weft.onnx.operators;

import static dev.weft.onnx.operators.Algebra.abs;
import static dev.weft.onnx.operators.Algebra.like;
import static dev.weft.onnx.operators.Algebra.max;
import static dev.weft.onnx.operators.Algebra.plus;
import static dev.weft.onnx.operators.Algebra.times;
import static dev.weft.onnx.operators.Algebra.where;

import dev.weft.graph.Expr;

/**
 * How interpolation weighs the elements round a position.
 *
 * @param radius the distance from which the weight is 0
 * @param slope of the cubic filter at distance 1
 */
record Filter(int radius, float slope) {
    static final Filter LINEAR = new Filter(1, 0);
    static final float USUAL_SLOPE = -0.75f;

    static Filter cubic(float slope) {
        return new Filter(2, slope);
    }

    Expr weight(Expr offset) {
        Expr distance = abs(offset);
        if (radius == 1) {
            return max(like(distance, 1).minus(distance), like(distance, 0));
        }
        // Keys' cubics, factored by their roots so that whole distances weigh exactly 0.
        Expr fromOne = plus(distance, -1);
        Expr fromTwo = plus(distance, -2);
        Expr near = fromOne.times(plus(plus(times(distance, slope + 2.0), -1).times(distance), -1));
        Expr far = times(fromOne, slope).times(fromTwo).times(fromTwo);
        return Expr.select(
                distance.lessThan(like(distance, 1)), near, where(distance.lessThan(like(distance, 2)), far));
    }
}
