package dev.weft.blueprint;

import dev.weft.WeftException;
import dev.weft.format.Decoder;
import dev.weft.format.Encoder;
import dev.weft.graph.DotProduct;
import dev.weft.graph.Expr;
import dev.weft.graph.Expressions;
import dev.weft.graph.MathFunction;
import dev.weft.graph.Operation;
import dev.weft.graph.Operator;
import dev.weft.graph.Scalars;
import dev.weft.tensor.DataType;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** The saved form of an expression: its distinct parts, each after its children. What it reads is well typed. */
final class ExprCodec {
    /** Later passes recurse this deep. The language allows 400 levels, and inlining adds as many. */
    private static final int MAXIMUM_DEPTH = 1000;

    /** Reads and checks directly within each other are hashed and compared as trees. The language allows 1000 reads. */
    private static final int MAXIMUM_TREE = 1 << 16;

    private static final int LITERAL = 0;
    private static final int INDEXED = 1;
    private static final int READ = 2;
    private static final int CHECKED = 3;
    private static final int OPERATOR = 4;
    private static final int FUNCTION = 5;
    private static final int DOT_PRODUCT = 6;

    private ExprCodec() {}

    static void write(Encoder out, Expr root) {
        List<Expr> parts = Expressions.parts(root);
        Map<Expr, Integer> positions = new HashMap<>();
        out.number(parts.size());
        for (Expr part : parts) {
            List<Expr> children = Expressions.children(part);
            out.number(children.size());
            for (Expr child : children) {
                out.number(Objects.requireNonNull(positions.get(child)));
            }
            out.name(part.type());
            writePart(out, part);
            positions.put(part, positions.size());
        }
    }

    private static void writePart(Encoder out, Expr part) {
        switch (part) {
            case Expr.Literal literal -> {
                out.number(LITERAL);
                out.number(literal.bits());
            }
            case Expr.Indexed indexed -> {
                out.number(INDEXED);
                FormulaCodec.write(out, indexed.formula());
            }
            case Expr.Read read -> {
                out.number(READ);
                out.number(read.operand());
            }
            case Expr.Checked checked -> {
                out.number(CHECKED);
                FormulaCodec.write(out, checked.extent());
                out.flag(checked.fromEnd());
                OriginCodec.write(out, checked.site().origin());
                out.string(checked.site().tensor());
                out.number(checked.site().axis());
            }
            case Expr.Apply apply -> {
                out.number(
                        switch (apply.operation()) {
                            case Operator _ -> OPERATOR;
                            case MathFunction _ -> FUNCTION;
                            case DotProduct _ -> DOT_PRODUCT;
                        });
                out.name((Enum<?>) apply.operation());
            }
        }
    }

    static Expr read(Decoder in) {
        int count = in.count();
        Decoder.require(count > 0, "an expression is empty");
        List<Expr> parts = new ArrayList<>();
        int[] depths = new int[count];
        int[] treeSizes = new int[count];
        for (int position = 0; position < count; position++) {
            List<Expr> children = new ArrayList<>();
            long treeSize = 1;
            for (int left = in.count(); left > 0; left--) {
                int child = in.integer("a part of an expression", 0, position - 1);
                children.add(parts.get(child));
                depths[position] = Math.max(depths[position], depths[child] + 1);
                treeSize += treeSizes[child];
            }
            Decoder.require(
                    depths[position] <= MAXIMUM_DEPTH && treeSize <= MAXIMUM_TREE, "an expression nests too deep");
            parts.add(readPart(in, in.dataType(), children));
            treeSizes[position] = parts.getLast() instanceof Expr.Apply ? 1 : (int) treeSize;
        }
        return parts.getLast();
    }

    private static Expr readPart(Decoder in, DataType type, List<Expr> children) {
        Decoder.require(type.isArithmetic(), "an expression has a type that is only stored");
        return switch (in.integer("the tag of an expression", LITERAL, DOT_PRODUCT)) {
            case LITERAL -> {
                long bits = in.number();
                long held = type == DataType.FLOAT32 ? Scalars.wrap(DataType.UINT32, bits) : Scalars.wrap(type, bits);
                Decoder.require(held == bits, "a literal does not fit its type");
                yield new Expr.Literal(type, bits);
            }
            case INDEXED -> {
                Decoder.require(type.isInteger(), "an index is not an integer");
                yield Expr.of(type, FormulaCodec.read(in));
            }
            case READ -> new Expr.Read(type, in.integer("a slot"), children);
            case CHECKED -> {
                Decoder.require(
                        children.size() == 1 && children.getFirst().type().isInteger(), "a check needs one integer");
                yield new Expr.Checked(
                        children.getFirst(),
                        FormulaCodec.read(in),
                        in.flag(),
                        new Expr.Site(OriginCodec.read(in), in.string(), in.integer("an axis")));
            }
            case OPERATOR -> apply(in.name("operator", Operator.values()), type, children);
            case FUNCTION -> apply(in.name("function", MathFunction.values()), type, children);
            default -> apply(in.name("dot product", DotProduct.values()), type, children);
        };
    }

    private static Expr apply(Operation operation, DataType type, List<Expr> arguments) {
        boolean converts = operation == Operator.CAST || operation == Operator.REINTERPRET;
        boolean compares = operation instanceof Operator operator && operator.isComparison();
        if (!Expr.accepts(operation, type, arguments)
                || !(converts
                        || type
                                == (compares
                                        ? DataType.BOOL
                                        : arguments.getLast().type()))) {
            throw new WeftException("the arguments or the type of " + operation + " do not fit it");
        }
        return Expr.apply(operation, type, arguments);
    }
}
