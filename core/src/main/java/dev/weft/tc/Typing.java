package dev.weft.tc;

import dev.weft.graph.Operation;
import dev.weft.graph.Operator;
import dev.weft.graph.Scalars;
import dev.weft.tensor.DataType;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;

/** Gives literals, operators and built-ins their types, and spells them with the graph's operations. */
final class Typing {
    private Typing() {}

    static long integer(Token token) {
        try {
            return Long.parseLong(token.text());
        } catch (NumberFormatException tooLarge) {
            throw token.error("the integer is too large for int64");
        }
    }

    static Term number(Token token) {
        if (token.kind() == Token.Kind.INTEGER) {
            long value = integer(token);
            return Term.constant(value > Integer.MAX_VALUE ? DataType.INT64 : DataType.INT32, value, token);
        }
        return floatLiteral(Float.parseFloat(token.text()), Double.parseDouble(token.text()), token);
    }

    private static Term floatLiteral(double rounded, double precise, Token token) {
        Term.Constant constant = new Term.Constant(Scalars.fromDouble(DataType.FLOAT32, rounded), precise);
        return new Term(constant, DataType.FLOAT32, List.of(), token);
    }

    static Term cast(Token typeName, Term value) {
        DataType type = Objects.requireNonNull(Types.named(typeName.text()));
        // float(0.1) is no longer a literal: it must not regain precision when it is widened.
        return type == value.type() && value.form() instanceof Term.Constant constant
                ? Term.constant(type, constant.bits(), typeName)
                : value.convert(type);
    }

    static Term builtin(Operation operation, Token name, List<Term> arguments) {
        if (arguments.size() != operation.arity()) {
            throw name.error(name.text() + " takes " + Words.count(operation.arity(), "argument") + ", but has "
                    + arguments.size());
        }
        DataType type = DataType.FLOAT32;
        for (Term argument : arguments) {
            type = Types.common(type, argument.type());
        }
        List<Term> converted = new ArrayList<>();
        for (Term argument : arguments) {
            converted.add(argument.convert(type));
        }
        return new Term(new Term.Apply(operation), type, converted, name);
    }

    static Term operator(Syntax.Expression syntax, List<Term> operands) {
        Token token = syntax.token();
        int conditions = token.is("&&") || token.is("||") ? 2 : token.is("?") || token.is("!") ? 1 : 0;
        for (int position = 0; position < conditions; position++) {
            DataType type = operands.get(position).type();
            if (type != DataType.BOOL) {
                String role = token.is("?") ? "the condition of '? :'" : "an operand of " + token.quoted();
                throw syntax.arguments().get(position).start().error(role + " must be bool, but is " + type);
            }
        }
        Term first = operands.getFirst();
        return switch (operands.size()) {
            case 1 -> token.is("!") ? Term.apply(Operator.NOT, DataType.BOOL, token, first) : negate(token, first);
            case 2 -> binary(token, first, operands.get(1));
            default -> select(token, first, operands.get(1), operands.get(2));
        };
    }

    private static Term negate(Token token, Term value) {
        if (value.type() == DataType.FLOAT32 && value.form() instanceof Term.Constant(long bits, double precise)) {
            return floatLiteral(-Scalars.toDouble(DataType.FLOAT32, bits), -precise, token);
        }
        DataType type = Types.arithmetic(value.type());
        return Term.apply(Operator.NEGATE, type, token, value.convert(type));
    }

    private static Term select(Token token, Term condition, Term whenTrue, Term whenFalse) {
        DataType type = Types.common(whenTrue.type(), whenFalse.type());
        return Term.apply(Operator.SELECT, type, token, condition, whenTrue.convert(type), whenFalse.convert(type));
    }

    private static Term binary(Token token, Term left, Term right) {
        DataType common = Types.common(left.type(), right.type());
        DataType number = Types.arithmetic(common);
        return switch (token.text()) {
            case "&&" -> select(token, left, right, Term.constant(DataType.BOOL, 0, token));
            case "||" -> select(token, left, Term.constant(DataType.BOOL, 1, token), right);
            case "<" -> apply(Operator.LESS, common, token, left, right);
            case "<=" -> apply(Operator.LESS_EQUAL, common, token, left, right);
            case ">" -> apply(Operator.LESS, common, token, right, left);
            case ">=" -> apply(Operator.LESS_EQUAL, common, token, right, left);
            case "==" -> apply(Operator.EQUAL, common, token, left, right);
            case "!=" -> apply(Operator.NOT_EQUAL, common, token, left, right);
            case "min" -> apply(Operator.MIN, common, token, left, right);
            case "max" -> apply(Operator.MAX, common, token, left, right);
            case "+" -> apply(Operator.ADD, number, token, left, right);
            case "-" -> apply(Operator.SUBTRACT, number, token, left, right);
            case "*" -> apply(Operator.MULTIPLY, number, token, left, right);
            case "/" -> apply(number.isFloat() ? Operator.DIVIDE : Operator.FLOOR_DIVIDE, number, token, left, right);
            case "%" -> modulo(token, left.convert(number), right.convert(number));
            default -> throw new IllegalStateException("the parser let through " + token);
        };
    }

    private static Term modulo(Token token, Term a, Term b) {
        DataType type = a.type();
        if (!type.isFloat()) {
            return apply(Operator.FLOOR_MODULO, type, token, a, b);
        }
        Term quotient = Term.apply(Operator.FLOOR, type, token, apply(Operator.DIVIDE, type, token, a, b));
        return apply(Operator.SUBTRACT, type, token, a, apply(Operator.MULTIPLY, type, token, b, quotient));
    }

    private static Term apply(Operator operator, DataType operandType, Token token, Term a, Term b) {
        DataType type = operator.isComparison() ? DataType.BOOL : operandType;
        return Term.apply(operator, type, token, a.convert(operandType), b.convert(operandType));
    }
}
