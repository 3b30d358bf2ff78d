package dev.weft.vm;

import dev.weft.WeftException;
import java.util.BitSet;
import java.util.List;
import java.util.Objects;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/**
 * Checks bytecode, so that the dispatch loop need not: every index is in range, every jump stays in its function, every
 * path ends in a return, and every register that is read was written on every path there.
 */
final class Verifier {
    /** How many instructions an error shows on each side of the faulty one. */
    private static final int CONTEXT_LINES = 6;

    private final List<FunctionInfo> functions;
    private final int constantCount;
    private final Instruction[] instructions;
    private final FunctionInfo function;
    private final RegisterNumbers numbers;
    private final @Nullable IntFunction<String> sourcePlaces;

    /** Which instructions a jump leads to, counted from the function's start. */
    private final BitSet jumpTargets = new BitSet();

    private Verifier(
            List<FunctionInfo> functions,
            int constantCount,
            Instruction[] instructions,
            FunctionInfo function,
            @Nullable IntFunction<String> sourcePlaces) {
        this.sourcePlaces = sourcePlaces;
        this.functions = functions;
        this.constantCount = constantCount;
        this.instructions = instructions;
        this.function = function;
        this.numbers = new RegisterNumbers(function.argumentCount());
    }

    /** Gives the decoded instructions, or throws at the first fault. */
    static Instruction[] verify(List<FunctionInfo> functions, int constantCount, Code code) {
        return verify(functions, constantCount, code, null);
    }

    /** For code from a text, where a fault starts with the place of its instruction. */
    static Instruction[] verify(
            List<FunctionInfo> functions, int constantCount, Code code, @Nullable IntFunction<String> sourcePlaces) {
        Instruction[] instructions = new Instruction[code.count()];
        for (int pc = 0; pc < instructions.length; pc++) {
            try {
                instructions[pc] = code.get(pc);
            } catch (WeftException e) {
                throw new WeftException("instruction " + pc + ": " + e.getMessage(), e);
            }
        }
        for (FunctionInfo function : functions) {
            if (function.kind() == FunctionInfo.Kind.VM_FUNCTION
                    && (function.start() < 0 || function.end() <= function.start() || function.end() > code.count())) {
                throw new WeftException("function " + function.name() + " has no body");
            }
        }
        for (FunctionInfo function : functions) {
            if (function.kind() == FunctionInfo.Kind.VM_FUNCTION) {
                Verifier verifier = new Verifier(functions, constantCount, instructions, function, sourcePlaces);
                for (int pc = function.start(); pc < function.end(); pc++) {
                    verifier.checkOperands(pc);
                }
                verifier.checkPaths();
            }
        }
        return instructions;
    }

    private void checkOperands(int pc) {
        if (instructions[pc] instanceof Instruction.Call call) {
            checkIndex(pc, "function", call.function(), functions.size());
            FunctionInfo callee = functions.get((int) call.function());
            if (callee.kind() == FunctionInfo.Kind.VM_FUNCTION
                    && callee.argumentCount() != call.arguments().size()) {
                throw fault(pc, callee.wrongArgumentCount(call.arguments().size()));
            }
            for (Argument argument : call.arguments()) {
                if (argument.kind() == Argument.Kind.REGISTER) {
                    checkRead(pc, argument.value());
                } else if (argument.kind() == Argument.Kind.CONSTANT) {
                    checkIndex(pc, "constant", argument.value(), constantCount);
                } else if (argument.kind() == Argument.Kind.FUNCTION) {
                    checkIndex(pc, "function", argument.value(), functions.size());
                }
            }
            checkRegister(pc, call.destination());
            numbers.write(call.destination());
        } else if (instructions[pc] instanceof Instruction.Ret ret) {
            checkRead(pc, ret.register());
        } else if (instructions[pc] instanceof Instruction.Goto jump) {
            if (jump.offset() == 0) {
                throw fault(pc, "a goto cannot have offset 0");
            }
            checkJump(pc, jump.offset());
        } else if (instructions[pc] instanceof Instruction.If branch) {
            checkRead(pc, branch.register());
            if (branch.falseOffset() < 2) {
                throw fault(pc, "the offset of an if must be at least 2");
            }
            checkJump(pc, branch.falseOffset());
        }
    }

    private void checkIndex(int pc, String table, long index, int count) {
        if (index < 0 || index >= count) {
            throw fault(pc, "there is no " + table + " " + index + " among " + count);
        }
    }

    private void checkRegister(int pc, long register) {
        if (register < 0
                || (register >= function.registerCount()
                        && register != Argument.VOID_REGISTER
                        && register != Argument.VM_REGISTER)) {
            throw fault(pc, "there is no register " + register);
        }
    }

    private void checkRead(int pc, long register) {
        checkRegister(pc, register);
        if (numbers.of(register) == RegisterNumbers.UNWRITTEN) {
            throw fault(pc, "register %" + register + " is read, but no earlier instruction writes it");
        }
    }

    private void checkJump(int pc, long offset) {
        if (offset < function.start() - pc || offset >= function.end() - pc) {
            throw fault(pc, "the jump leaves the function");
        }
        jumpTargets.set(pc + (int) offset - function.start());
    }

    /**
     * Follows the paths with the set of registers that are surely written. A jump target keeps the intersection of
     * the sets that reached it and is followed again when that shrinks. Sets only shrink, so a read that fails once is
     * a real fault.
     */
    private void checkPaths() {
        @Nullable BitSet[] atTarget = new BitSet[function.end() - function.start()];
        BitSet pending = new BitSet();
        reach(function.start(), new BitSet(), atTarget, pending);
        for (int next = 0; next >= 0; next = pending.nextSetBit(0)) {
            pending.clear(next);
            BitSet written = new BitSet();
            written.or(Objects.requireNonNull(atTarget[next]));
            follow(function.start() + next, written, atTarget, pending);
        }
    }

    private void follow(int from, BitSet written, @Nullable BitSet[] atTarget, BitSet pending) {
        for (int pc = from; pc < function.end(); pc++) {
            if (pc != from && jumpTargets.get(pc - function.start())) {
                reach(pc, written, atTarget, pending);
                return;
            } else if (instructions[pc] instanceof Instruction.Call call) {
                for (Argument argument : call.arguments()) {
                    if (argument.kind() == Argument.Kind.REGISTER) {
                        checkWritten(pc, argument.value(), written);
                    }
                }
                if (isLocal(call.destination())) {
                    written.set(localIndex(call.destination()));
                }
            } else if (instructions[pc] instanceof Instruction.Ret ret) {
                checkWritten(pc, ret.register(), written);
                return;
            } else if (instructions[pc] instanceof Instruction.Goto jump) {
                reach(pc + (int) jump.offset(), written, atTarget, pending);
                return;
            } else if (instructions[pc] instanceof Instruction.If branch) {
                checkWritten(pc, branch.register(), written);
                reach(pc + (int) branch.falseOffset(), written, atTarget, pending);
            }
        }
        throw fault(function.end() - 1, "a path runs off the end of the function without a ret");
    }

    private void reach(int pc, BitSet written, @Nullable BitSet[] atTarget, BitSet pending) {
        int target = pc - function.start();
        BitSet before = atTarget[target];
        BitSet after = (BitSet) written.clone();
        if (before != null) {
            after.and(before);
        }
        if (!after.equals(before)) {
            atTarget[target] = after;
            pending.set(target);
        }
    }

    private void checkWritten(int pc, long register, BitSet written) {
        if (isLocal(register) && !written.get(localIndex(register))) {
            throw fault(pc, "register %" + register + " is read, but not written on every path to here");
        }
    }

    private boolean isLocal(long register) {
        return register >= function.argumentCount() && !Argument.isSpecial(register);
    }

    private int localIndex(long register) {
        return (int) (numbers.of(register) - function.argumentCount());
    }

    private WeftException fault(int pc, String cause) {
        StringBuilder text = new StringBuilder("function " + function.name() + ", instruction " + pc + ": " + cause);
        int last = Math.min(function.end() - 1, pc + CONTEXT_LINES);
        for (int shown = Math.max(function.start(), pc - CONTEXT_LINES); shown <= last; shown++) {
            text.append(shown == pc ? "\n> " : "\n  ").append(Disassembler.line(instructions[shown], functions));
        }
        return new WeftException((sourcePlaces == null ? "" : sourcePlaces.apply(pc) + ": ") + text.toString());
    }
}
