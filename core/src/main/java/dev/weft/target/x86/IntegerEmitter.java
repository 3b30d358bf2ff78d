package dev.weft.target.x86;

import static dev.weft.target.x86.InstructionSet.laneBytes;
import static dev.weft.target.x86.InstructionSet.width;
import static dev.weft.target.x86.assembler.Register.RAX;
import static dev.weft.target.x86.assembler.Register.RCX;
import static dev.weft.target.x86.assembler.Register.RDX;

import dev.weft.graph.Operator;
import dev.weft.kernel.Value;
import dev.weft.target.x86.assembler.Assembler;
import dev.weft.target.x86.assembler.Assembler.Arithmetic;
import dev.weft.target.x86.assembler.Assembler.Plain;
import dev.weft.target.x86.assembler.Assembler.Shift;
import dev.weft.target.x86.assembler.Assembler.Unary;
import dev.weft.target.x86.assembler.Condition;
import dev.weft.target.x86.assembler.Label;
import dev.weft.target.x86.assembler.Opcode;
import dev.weft.target.x86.assembler.Operand;
import dev.weft.target.x86.assembler.Operand.Immediate;
import dev.weft.target.x86.assembler.Register;
import dev.weft.tensor.DataType;
import java.util.List;

/** Operators on scalar integers and bools. They work on all 64 bits, and then wrap the result to its type. */
final class IntegerEmitter {
    private final Emitter emitter;
    private final Assembler assembler;

    IntegerEmitter(Emitter emitter) {
        this.emitter = emitter;
        this.assembler = emitter.assembler;
    }

    void compute(Value result, Operator operator, List<Value> arguments) {
        DataType type = arguments.getLast().type();
        Operand a = emitter.at(arguments.getFirst());
        Operand b = emitter.at(arguments.getLast());
        Register to = emitter.resultRegister(result);
        if (operator == Operator.SELECT) {
            to = select(to, a, emitter.at(arguments.get(1)), b);
        } else if (operator.isComparison()) {
            compare(a, b);
            materialize(to, condition(operator, type.isSigned()));
        } else if (operator.isIntegerDivision()) {
            to = divide(operator, type, a, b);
        } else if (arguments.size() == 1) {
            unary(operator, type, to, a);
        } else {
            to = binary(operator, type, to, a, b);
        }
        emitter.define(result, to);
    }

    /** Folds from the first lane to the last. Integer folds are too rare to deserve shuffles. */
    void fold(Value result, Operator operator, Value vector) {
        DataType type = vector.type();
        int bytes = laneBytes(type);
        emitter.vectors.store(
                Opcode.VMOVUPS_STORE, width(vector), Frame.STAGING, emitter.inRegister(vector, Emitter.V0));
        assembler.extend(RAX, Frame.STAGING, bytes, type.isSigned());
        for (int lane = 1; lane < vector.lanes(); lane++) {
            assembler.extend(RDX, Frame.STAGING.plus(lane * bytes), bytes, type.isSigned());
            binary(operator, type, RAX, RAX, RDX);
        }
        emitter.define(result, RAX);
    }

    /** Sets the flags. May use rax and rcx. */
    void compare(Operand a, Operand b) {
        assembler.arithmetic(Arithmetic.CMP, emitter.inRegister(a, RAX, 8), narrow(b));
    }

    /** Turns the flags into a bool. */
    void materialize(Register to, Condition condition) {
        assembler.set(condition, to);
        assembler.extend(to, to, 1, false);
    }

    void wrap(Register register, DataType type) {
        assembler.extend(register, register, type.bytes(), type.isSigned());
    }

    /** The operand, by way of rcx if it is an immediate that arithmetic cannot take. */
    Operand narrow(Operand operand) {
        return operand instanceof Immediate immediate && !immediate.fitsInt() ? notImmediate(operand) : operand;
    }

    /** The operand, by way of rcx if it is an immediate. */
    Operand notImmediate(Operand operand) {
        return operand instanceof Immediate ? emitter.inRegister(operand, RCX, 8) : operand;
    }

    private static Condition condition(Operator operator, boolean signed) {
        return switch (operator) {
            case LESS -> signed ? Condition.LESS : Condition.BELOW;
            case LESS_EQUAL -> signed ? Condition.LESS_EQUAL : Condition.BELOW_EQUAL;
            case EQUAL -> Condition.EQUAL;
            default -> Condition.NOT_EQUAL;
        };
    }

    private Register select(Register to, Operand condition, Operand ifTrue, Operand ifFalse) {
        emitter.compareWithZero(condition);
        if (to == ifTrue) {
            assembler.moveIf(Condition.EQUAL, to, notImmediate(ifFalse));
        } else {
            assembler.move(to, ifFalse);
            assembler.moveIf(Condition.NOT_EQUAL, to, notImmediate(ifTrue));
        }
        return to;
    }

    private void unary(Operator operator, DataType type, Register to, Operand a) {
        assembler.move(to, a);
        if (type == DataType.BOOL) {
            assembler.arithmetic(Arithmetic.XOR, to, 1);
        } else if (operator != Operator.ABS) {
            assembler.unary(operator == Operator.NOT ? Unary.NOT : Unary.NEG, to);
            wrap(to, type);
        } else if (type.isSigned()) {
            assembler.move(RCX, to);
            assembler.unary(Unary.NEG, to);
            assembler.moveIf(Condition.SIGN, to, RCX);
            wrap(to, type);
        }
    }

    /** Returns the register that holds the result: the wanted one, or rax. */
    private Register binary(Operator operator, DataType type, Register wanted, Operand a, Operand b) {
        boolean shift = operator == Operator.SHIFT_LEFT || operator == Operator.SHIFT_RIGHT;
        boolean commutes = !shift && operator != Operator.SUBTRACT;
        boolean swap = commutes && (wanted == b || a instanceof Immediate);
        Operand left = swap ? b : a;
        Operand right = swap ? a : b;
        Register to = wanted == right && wanted != left ? RAX : wanted;
        assembler.move(to, left);
        switch (operator) {
            case ADD -> assembler.arithmetic(Arithmetic.ADD, to, narrow(right));
            case SUBTRACT -> assembler.arithmetic(Arithmetic.SUB, to, narrow(right));
            case MULTIPLY -> multiply(to, right);
            case AND -> assembler.arithmetic(Arithmetic.AND, to, narrow(right));
            case OR -> assembler.arithmetic(Arithmetic.OR, to, narrow(right));
            case XOR -> assembler.arithmetic(Arithmetic.XOR, to, narrow(right));
            case MIN -> replaceIf(type.isSigned() ? Condition.GREATER : Condition.ABOVE, to, right);
            case MAX -> replaceIf(type.isSigned() ? Condition.LESS : Condition.BELOW, to, right);
            case SHIFT_LEFT -> shift(Shift.SHL, type, to, right);
            case SHIFT_RIGHT -> shift(type.isSigned() ? Shift.SAR : Shift.SHR, type, to, right);
            default -> throw new IllegalStateException(operator + " is not defined on " + type);
        }
        if (mayOverflow(operator)) {
            wrap(to, type);
        }
        return to;
    }

    /** Whether the result of a binary operator can leave the range of its arguments' type. */
    static boolean mayOverflow(Operator operator) {
        return operator == Operator.ADD
                || operator == Operator.SUBTRACT
                || operator == Operator.MULTIPLY
                || operator == Operator.SHIFT_LEFT;
    }

    private void multiply(Register to, Operand factor) {
        if (factor instanceof Immediate immediate && Long.bitCount(immediate.value()) == 1) {
            assembler.shift(Shift.SHL, to, Long.numberOfTrailingZeros(immediate.value()));
        } else if (factor instanceof Immediate immediate && immediate.fitsInt()) {
            assembler.multiply(to, to, (int) immediate.value());
        } else {
            assembler.multiply(to, notImmediate(factor));
        }
    }

    private void replaceIf(Condition condition, Register to, Operand other) {
        Operand candidate = notImmediate(other);
        assembler.arithmetic(Arithmetic.CMP, to, candidate);
        assembler.moveIf(condition, to, candidate);
    }

    private void shift(Shift shift, DataType type, Register to, Operand count) {
        int countMask = 8 * type.bytes() - 1;
        if (count instanceof Immediate immediate) {
            assembler.shift(shift, to, (int) immediate.value() & countMask);
        } else {
            assembler.move(RCX, count);
            assembler.arithmetic(Arithmetic.AND, RCX, countMask);
            assembler.shiftByRcx(shift, to);
        }
    }

    /** Returns the register that holds the result. */
    private Register divide(Operator operator, DataType type, Operand a, Operand b) {
        boolean quotient = operator == Operator.FLOOR_DIVIDE || operator == Operator.TRUNCATE_DIVIDE;
        boolean floor = operator == Operator.FLOOR_DIVIDE || operator == Operator.FLOOR_MODULO;
        assembler.move(RAX, a);
        if ((floor || !type.isSigned())
                && b instanceof Immediate divisor
                && divisor.value() > 0
                && Long.bitCount(divisor.value()) == 1) {
            if (quotient) {
                int count = Long.numberOfTrailingZeros(divisor.value());
                assembler.shift(type.isSigned() ? Shift.SAR : Shift.SHR, RAX, count);
            } else {
                assembler.arithmetic(Arithmetic.AND, RAX, narrow(new Immediate(divisor.value() - 1)));
            }
            return RAX;
        }
        Register divisor = emitter.inRegister(b, RCX, 8);
        assembler.move(RDX, new Immediate(0));
        if (!type.isSigned()) {
            assembler.unary(Unary.DIV, divisor);
            return quotient ? RAX : RDX;
        }
        Label done = new Label();
        if (!(b instanceof Immediate known) || known.value() == -1) {
            // The most negative value over -1 would trap.
            Label ordinary = new Label();
            assembler.arithmetic(Arithmetic.CMP, divisor, -1);
            assembler.jumpIf(Condition.NOT_EQUAL, ordinary);
            assembler.unary(Unary.NEG, RAX);
            wrap(RAX, type);
            assembler.jump(done);
            assembler.bind(ordinary);
        }
        assembler.plain(Plain.CQO);
        assembler.unary(Unary.IDIV, divisor);
        if (floor) {
            roundDown(quotient, divisor, done);
        }
        assembler.bind(done);
        return quotient ? RAX : RDX;
    }

    /** Truncation went the wrong way if there is a remainder whose sign is not the divisor's. */
    private void roundDown(boolean quotient, Register divisor, Label done) {
        assembler.arithmetic(Arithmetic.CMP, RDX, 0);
        assembler.jumpIf(Condition.EQUAL, done);
        Register spare = quotient ? RDX : RAX;
        assembler.move(spare, RDX);
        assembler.arithmetic(Arithmetic.XOR, spare, divisor);
        assembler.shift(Shift.SAR, spare, 63);
        if (!quotient) {
            assembler.arithmetic(Arithmetic.AND, spare, divisor);
        }
        assembler.arithmetic(Arithmetic.ADD, quotient ? RAX : RDX, spare);
    }
}
