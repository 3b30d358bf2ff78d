package dev.weft.blueprint;

import dev.weft.format.Decoder;
import dev.weft.format.Encoder;
import dev.weft.graph.Atom;
import dev.weft.graph.Formula;
import dev.weft.graph.TensorType;
import java.util.ArrayList;
import java.util.List;

/** The saved form of formulas, and of the tensor types that are made of them. */
final class FormulaCodec {
    // The size of a workspace is the largest formula: it has a term or a level for each distinct size of a tensor.
    private static final int MAXIMUM_DEPTH = 256;
    private static final int MAXIMUM_TERMS = 4096;
    private static final int MAXIMUM_FACTORS = 128;

    private static final int SYMBOL = 0;
    private static final int INDEX = 1;
    private static final int BINARY = 2;

    private FormulaCodec() {}

    static void write(Encoder out, Formula formula) {
        out.number(formula.constant());
        out.number(formula.terms().size());
        for (Formula.Term term : formula.terms()) {
            out.number(term.coefficient());
            out.number(term.factors().size());
            for (Atom factor : term.factors()) {
                write(out, factor);
            }
        }
    }

    private static void write(Encoder out, Atom atom) {
        if (atom instanceof Atom.Symbol symbol) {
            out.number(SYMBOL);
            out.string(symbol.name());
        } else if (atom instanceof Atom.Index index) {
            out.number(INDEX);
            out.number(index.number());
        } else if (atom instanceof Atom.Binary binary) {
            out.number(BINARY);
            out.name(binary.kind());
            write(out, binary.left());
            write(out, binary.right());
        }
    }

    static Formula read(Decoder in) {
        return read(in, MAXIMUM_DEPTH);
    }

    private static Formula read(Decoder in, int depth) {
        Decoder.require(depth > 0, "a formula nests too deep");
        Formula sum = Formula.of(in.number());
        for (int terms = in.integer("a formula's number of terms", 0, MAXIMUM_TERMS); terms > 0; terms--) {
            Formula product = Formula.of(in.number());
            for (int factors = in.integer("a term's number of factors", 1, MAXIMUM_FACTORS); factors > 0; factors--) {
                product = product.times(Formula.of(readAtom(in, depth)));
            }
            sum = sum.plus(product);
        }
        return sum;
    }

    private static Atom readAtom(Decoder in, int depth) {
        return switch (in.integer("the tag of a factor", SYMBOL, BINARY)) {
            case SYMBOL -> new Atom.Symbol(in.string());
            case INDEX -> new Atom.Index(in.integer("an index", 0, Integer.MAX_VALUE));
            default ->
                new Atom.Binary(
                        in.name("function of sizes", Atom.Kind.values()), read(in, depth - 1), read(in, depth - 1));
        };
    }

    static void write(Encoder out, List<Formula> formulas) {
        out.number(formulas.size());
        for (Formula formula : formulas) {
            write(out, formula);
        }
    }

    static List<Formula> readList(Decoder in) {
        List<Formula> formulas = new ArrayList<>();
        for (int left = in.count(); left > 0; left--) {
            formulas.add(read(in));
        }
        return List.copyOf(formulas);
    }

    static void write(Encoder out, TensorType type) {
        out.name(type.element());
        write(out, type.shape());
    }

    static TensorType readType(Decoder in) {
        return new TensorType(in.dataType(), readList(in));
    }
}
