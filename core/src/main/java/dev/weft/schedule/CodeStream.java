package dev.weft.schedule;

import static dev.weft.tensor.DataType.FLOAT32;
import static dev.weft.tensor.DataType.INT32;

import dev.weft.graph.Expr;
import dev.weft.graph.Formula;
import dev.weft.graph.Operator;
import dev.weft.kernel.KernelBuilder;
import dev.weft.kernel.Statement;
import dev.weft.kernel.Value;
import dev.weft.tensor.DataType;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.IntFunction;

/** Reads one of the {@link CodePanels} into registers, group by group, and keeps memory busy with what comes next. */
final class CodeStream {
    /** In words. 4 KiB covers the latency of memory on a Skylake Xeon; a Zen 4 is a tenth faster with 8. */
    private static final int PREFETCH_DISTANCE = 2048;

    private static final int WORDS_PER_LINE = 16;

    final int lanes;
    final int vectors;

    private final Loops loops;
    private final KernelBuilder builder;
    private final CodePanels panels;
    private final Formula panel;

    CodeStream(Loops loops, CodePanels panels, int lanes, Formula panel) {
        this.loops = loops;
        this.builder = loops.builder;
        this.panels = panels;
        this.panel = panel;
        this.lanes = lanes;
        this.vectors = panels.width() / lanes;
    }

    /** Whether all codes of a word are taken in one pass. The JIT stops inlining vectors in a method that long. */
    boolean unrolls() {
        return !loops.machine.callsJava();
    }

    List<Value> scales(Formula group) {
        return load(FLOAT32, panels.scalesAt(panel, group));
    }

    List<Value> offsets(Formula group) {
        if (panels.offset() instanceof Expr.Literal literal) {
            return Collections.nCopies(vectors, builder.constant(FLOAT32, lanes, literal.bits()));
        }
        return load(FLOAT32, panels.offsetsAt(panel, group));
    }

    /** Positions of a group whose codes are in registers. */
    interface Word {
        /** Gives each position with a way to have a vector of its codes as floats, made only when it is asked for. */
        void forEach(BiConsumer<Formula, IntFunction<Value>> body);
    }

    /**
     * Loops over a group, a whole word of each column at a time where the stream {@link #unrolls}, and else a code.
     *
     * @param inPlace whether to save the shift, where the stream unrolls: every code but the highest of a word then comes
     *     multiplied by two to the power of its lowest bit's number
     */
    void forEachWord(Formula group, boolean inPlace, Consumer<Word> body) {
        int perWord = panels.codesPerWord();
        int bits = panels.codes().bits();
        Formula counter = Formula.index(CodePanels.WITHIN);
        if (!unrolls()) {
            loops.forEach(new Range(CodePanels.WITHIN, Formula.ZERO, Formula.of(panels.paddedGroup())), 1, () -> {
                Value count = loops.value(counter.modulo(Formula.of(perWord)).times(bits));
                Value shift = builder.widen(builder.compute(Operator.CAST, INT32, count), lanes);
                List<Value> words = load(INT32, panels.wordsAt(panel, group, counter.dividedBy(perWord)));
                body.accept(each -> each.accept(
                        counter,
                        vector -> toFloat(and(
                                builder.compute(Operator.SHIFT_RIGHT, words.get(vector), shift), (1L << bits) - 1))));
            });
            return;
        }
        loops.forEach(new Range(CodePanels.WITHIN, Formula.ZERO, Formula.of(panels.wordsPerGroup())), 1, () -> {
            List<Value> words = load(DataType.UINT32, panels.wordsAt(panel, group, counter));
            body.accept(each -> {
                for (int next = 0; next < perWord; next++) {
                    int field = next;
                    each.accept(counter.times(perWord).plus(field), vector -> code(words.get(vector), field, inPlace));
                }
            });
        });
    }

    private Value code(Value word, int field, boolean inPlace) {
        int bits = panels.codes().bits();
        long mask = (1L << bits) - 1;
        boolean highest = field == panels.codesPerWord() - 1;
        boolean shifts = highest || (!inPlace && field > 0);
        Value count = builder.constant(word.type(), lanes, (long) field * bits);
        Value moved = shifts ? builder.compute(Operator.SHIFT_RIGHT, word, count) : word;
        Value code = highest ? moved : and(moved, shifts ? mask : mask << (field * bits));
        return toFloat(builder.compute(Operator.REINTERPRET, INT32, code));
    }

    private Value and(Value word, long mask) {
        return builder.compute(Operator.AND, word, builder.constant(word.type(), lanes, mask));
    }

    private Value toFloat(Value code) {
        return builder.compute(Operator.CAST, FLOAT32, code);
    }

    private List<Value> load(DataType type, Formula start) {
        List<Value> values = new ArrayList<>();
        for (int place = 0; place < panels.width(); place += lanes) {
            values.add(builder.load(
                    loops.address(type, loops.packedBuffer(), start.plus(place), null), lanes, null, null));
            if (place % WORDS_PER_LINE == 0 && unrolls()) {
                Formula ahead = start.plus((long) place + PREFETCH_DISTANCE);
                builder.add(new Statement.Prefetch(loops.address(type, loops.packedBuffer(), ahead, null)));
            }
        }
        return values;
    }
}
