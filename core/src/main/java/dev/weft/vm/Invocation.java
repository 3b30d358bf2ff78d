package dev.weft.vm;

import dev.weft.WeftException;
import dev.weft.interrupt.Interrupts;
import dev.weft.memory.Storage;
import dev.weft.profile.ExecutionObserver;
import dev.weft.profile.Job;
import dev.weft.tensor.Tensor;
import dev.weft.tensor.internal.TensorAccess;
import dev.weft.vm.VirtualMachine.BytecodeFunction;
import dev.weft.vm.internal.Caller;
import dev.weft.vm.internal.NestedFunction;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** One call into a VM from Java: its frames and the dispatch loop. Frames are on the heap, not on Java's stack. */
final class Invocation implements Caller {
    static final int MAX_FRAMES = 10_000;

    /** Keeps runaway recursion in a function of many registers from filling the heap. */
    private static final long MAX_STACKED_REGISTERS = 1 << 23;

    /** Host functions that call back in do use Java's stack. This many levels fit the smallest usual stack. */
    static final int MAX_NESTING = 100;

    private static final ThreadLocal<@Nullable Invocation> RUNNING = new ThreadLocal<>();

    private final VirtualMachine vm;
    private final List<Frame> frames = new ArrayList<>();
    private final Leases leases;
    private final List<ExecutionObserver> observers;
    private final @Nullable Watch watch;
    private final int nesting;

    static final class Frame {
        final FunctionInfo function;
        final @Nullable Object[] registers;
        int pc;

        Frame(FunctionInfo function, @Nullable Object[] arguments) {
            this.function = function;
            this.registers = Arrays.copyOf(arguments, (int) function.registerCount());
            this.pc = function.start();
        }
    }

    private Invocation(VirtualMachine vm, List<ExecutionObserver> observers, int nesting, @Nullable Object[] inputs) {
        this.vm = vm;
        this.observers = observers;
        this.nesting = nesting;
        this.leases = new Leases(vm.pool, frames, inputs);
        Instrument instrument = vm.instrument;
        this.watch = observers.isEmpty() && instrument == null ? null : new Watch(vm, observers, instrument);
    }

    /** A function value called from Java. If a host function of the same VM is calling back, its observers go on. */
    static @Nullable Object callBack(VirtualMachine vm, PackedFunction function, @Nullable Object[] arguments) {
        Invocation outer = RUNNING.get();
        return run(vm, outer != null && outer.vm == vm ? outer.observers : List.of(), function, arguments);
    }

    static @Nullable Object run(
            VirtualMachine vm,
            List<ExecutionObserver> observers,
            PackedFunction function,
            @Nullable Object[] arguments) {
        Invocation outer = RUNNING.get();
        int nesting = outer == null ? 0 : outer.nesting + 1;
        if (nesting == MAX_NESTING) {
            throw new WeftException(
                    "calls between host functions and bytecode nest more than " + MAX_NESTING + " deep");
        }
        Invocation invocation = new Invocation(vm, observers, nesting, arguments);
        RUNNING.set(invocation);
        try {
            Object result = invocation.call(function, Values.normalized(arguments), null);
            return invocation.leases.handOver(invocation.frames.isEmpty() ? result : invocation.dispatch());
        } catch (Throwable failure) {
            if (invocation.watch != null) {
                invocation.watch.unwind(failure);
            }
            throw failure;
        } finally {
            RUNNING.set(outer);
            invocation.leases.releaseAll();
        }
    }

    @Override
    public List<ExecutionObserver> observers() {
        return observers;
    }

    @Override
    public Storage allocate(long bytes) {
        return leases.recycle(bytes);
    }

    @Override
    public Storage allocateResult(long bytes) {
        return leases.allocateCounted(bytes);
    }

    @Override
    public Tensor copy(Tensor tensor) {
        return TensorAccess.copy(tensor, vm.pool);
    }

    @Override
    public MemorySegment borrow(long bytes) {
        return leases.borrow(bytes);
    }

    @Override
    public <T> T makingTensors(Supplier<T> work) {
        return leases.makingTensors(work);
    }

    private @Nullable Object dispatch() {
        Step[] steps = vm.steps;
        Frame frame = frames.getLast();
        while (true) {
            Step step = steps[frame.pc];
            switch (step.opcode) {
                case Instruction.Call.OPCODE -> {
                    int depth = frames.size();
                    @Nullable Object[] arguments = step.arguments(frame.registers);
                    Object result = watch == null
                            ? call(vm.functions[step.operand], arguments, null)
                            : watchedCall(watch, frame, step.operand, arguments);
                    if (frames.size() == depth) {
                        finishCall(frame, result);
                    } else {
                        frame = frames.getLast();
                    }
                }
                case Instruction.Ret.OPCODE -> {
                    Object result = read(frame, step.register);
                    if (watch != null) {
                        watch.leave(result);
                    }
                    frames.removeLast();
                    if (frames.isEmpty()) {
                        return result;
                    }
                    frame = frames.getLast();
                    leases.suspectGarbage();
                    finishCall(frame, result);
                }
                case Instruction.Goto.OPCODE -> {
                    if (step.operand < 0) {
                        Interrupts.check();
                    }
                    frame.pc += step.operand;
                }
                case Instruction.If.OPCODE -> frame.pc += isTrue(frame, read(frame, step.register)) ? 1 : step.operand;
                default -> throw new IllegalStateException("the verifier passed opcode " + step.opcode);
            }
        }
    }

    private @Nullable Object watchedCall(Watch watch, Frame frame, int callee, @Nullable Object[] arguments) {
        Job job = watch.beginCall(frame.pc - frame.function.start(), callee, arguments);
        if (job == null) {
            return null;
        }
        Object result = call(vm.functions[callee], arguments, observers.isEmpty() ? null : job);
        // A call that entered bytecode ends when that returns.
        if (frames.getLast() == frame) {
            watch.endCall(result);
        }
        return result;
    }

    /** Gives the result of a host function or a builtin. For bytecode it pushes a frame instead, and gives null. */
    private @Nullable Object call(PackedFunction callee, @Nullable Object[] given, @Nullable Job job) {
        PackedFunction function = callee;
        @Nullable Object[] arguments = given;
        // Unwrapped here so that bytecode reached through a closure runs in this invocation too.
        for (int unwrapped = 0; function == Builtin.INVOKE_CLOSURE || function instanceof Closure; unwrapped++) {
            if (unwrapped == MAX_FRAMES) {
                throw new WeftException("closures call each other more than " + MAX_FRAMES + " deep");
            } else if (function instanceof Closure closure) {
                function = closure.function;
                arguments = closure.withCaptured(arguments);
            } else {
                Operands operands = new Operands(Builtin.INVOKE_CLOSURE, arguments);
                function = operands.function(1);
                arguments = operands.from(2);
            }
        }
        if (function instanceof Builtin builtin) {
            return builtin.call(arguments, leases);
        }
        if (function instanceof BytecodeFunction bytecode && bytecode.vm() == vm) {
            enter(bytecode.info(), arguments);
            if (watch != null) {
                watch.enter(bytecode);
            }
            return null;
        }
        if (function instanceof NestedFunction nested) {
            return nested.call(arguments, this);
        }
        Object result = Values.normalized(
                job != null && function instanceof ReportingFunction reporting
                        ? reporting.call(arguments, job)
                        : function.call(arguments));
        leases.noteHostResult(result, arguments);
        return result;
    }

    private void enter(FunctionInfo function, @Nullable Object[] arguments) {
        function.checkArgumentCount(arguments.length);
        if (frames.size() == MAX_FRAMES) {
            throw new WeftException("calls nest more than " + MAX_FRAMES + " deep, in function " + function.name());
        }
        if (frames.size() * function.registerCount() > MAX_STACKED_REGISTERS) {
            throw new WeftException("calls nest too deep for the " + function.registerCount()
                    + " registers of function " + function.name());
        }
        // Calls that branch can take for ever without a backward jump.
        if (frames.size() > 1) {
            Interrupts.check();
        }
        frames.add(new Frame(function, arguments));
    }

    private void finishCall(Frame frame, @Nullable Object result) {
        int destination = vm.steps[frame.pc++].register;
        if (destination == Step.NO_REGISTER) {
            leases.noteDropped(result);
        } else {
            leases.noteReplaced(frame.registers[destination], result);
            frame.registers[destination] = result;
        }
        leases.endCall();
    }

    private @Nullable Object read(Frame frame, int register) {
        return register >= 0 ? frame.registers[register] : register == Step.VM_REGISTER ? vm : null;
    }

    private static boolean isTrue(Frame frame, @Nullable Object condition) {
        if (condition instanceof Boolean truth) {
            return truth;
        }
        if (condition instanceof Long integer) {
            return integer != 0;
        }
        throw new WeftException("function " + frame.function.name() + ", instruction " + frame.pc
                + ": an if needs an integer or a boolean, but got " + Values.describe(condition));
    }
}
