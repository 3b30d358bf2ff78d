package dev.weft.schedule;

import static dev.weft.tensor.DataType.INT32;
import static dev.weft.tensor.DataType.UINT8;

import dev.weft.fuse.Stage;
import dev.weft.graph.Expr;
import dev.weft.graph.Formula;
import dev.weft.graph.Operator;
import dev.weft.graph.Reducer;
import dev.weft.kernel.Grade;
import dev.weft.kernel.Pointer;
import java.util.ArrayList;
import java.util.List;

/**
 * The {@link Grade} of each row of the packed panels of words. They follow the panels in their buffer.
 *
 * @param words how many the panels have in all
 * @param width of a panel
 */
record Grading(int buffer, Formula words, int width) {
    /** The size of the buffer, in words. */
    Formula bufferElements() {
        return words.plus(words.dividedBy(width).dividedUp(Integer.BYTES));
    }

    /** To the grade of the row that starts at this word. */
    Pointer pointer(Loops loops, Formula offset) {
        return loops.pointer(UINT8, buffer, position(loops.named(offset)));
    }

    private Formula position(Formula offset) {
        return words.times(Integer.BYTES).plus(offset.dividedBy(width));
    }

    /** Grades a panel that has been packed. */
    void emit(Loops loops, Formula panel, Formula depth) {
        Axis row = loops.newAxis(depth);
        Axis column = loops.newAxis(Formula.of(width));
        Formula start = loops.named(panel);
        // The last row is never taken together with another.
        Formula below = row.position().plus(1).min(depth.plus(-1).max(Formula.ZERO));
        Expr word = new Access(
                        INT32, buffer, start.plus(row.position().times(width)).plus(column.position()))
                .read();
        Expr next = new Access(INT32, buffer, start.plus(below.times(width)).plus(column.position())).read();
        Expr grade = Expr.select(
                overflows(List.of(word)),
                integer(Grade.ANY.code),
                Expr.select(overflows(List.of(word, next)), integer(Grade.PAIRS.code), integer(Grade.FOURS.code)));
        Nest.Reduction worst = new Nest.Reduction(List.of(column), Reducer.MAX, grade, false);
        Expr total = new Expr.Read(INT32, Stage.TOTAL, List.of());
        Access target = new Access(UINT8, buffer, loops.named(position(start)).plus(row.position()));
        NestLoops.emit(loops, new Nest(List.of(row), worst, total.cast(UINT8), target, null), List.of(row.whole()));
    }

    private static Expr overflows(List<Expr> words) {
        Expr larger = Expr.apply(Operator.MAX, twiceTheLoad(words, 0), twiceTheLoad(words, 2));
        return integer(2 * Grade.LIMIT).lessThan(larger);
    }

    /** The sum of the sizes plus the size of the sum is twice the total of the positive bytes, or of the negative. */
    private static Expr twiceTheLoad(List<Expr> words, int firstByte) {
        List<Expr> bytes = new ArrayList<>();
        for (Expr word : words) {
            bytes.add(signedByte(word, firstByte));
            bytes.add(signedByte(word, firstByte + 1));
        }
        Expr load = Expr.apply(Operator.ABS, bytes.stream().reduce(Expr::plus).orElseThrow());
        for (Expr one : bytes) {
            load = load.plus(Expr.apply(Operator.ABS, one));
        }
        return load;
    }

    private static Expr signedByte(Expr word, int place) {
        int top = Integer.SIZE - Byte.SIZE;
        Expr raised = Expr.apply(Operator.SHIFT_LEFT, word, integer(top - place * Byte.SIZE));
        return Expr.apply(Operator.SHIFT_RIGHT, raised, integer(top));
    }

    private static Expr integer(int value) {
        return Expr.integer(INT32, value);
    }
}
