package dev.weft.target.x86;

import dev.weft.kernel.Value;
import dev.weft.target.x86.assembler.Register;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Linear scan over one register file. When registers run out, the interval with the fewest weighted uses per step goes
 * to the stack for its whole life, so control flow never has to reconcile two places.
 *
 * <p>A loop's copy shares its original's register if that has one, and losing it then spills both. So the only move that
 * a copy ever needs is a load before its loop.
 */
final class RegisterAllocator {
    /** All but rsp and the three that {@link Emitter} keeps. */
    private static final int[] GENERAL_NUMBERS = {3, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};

    private final Liveness liveness;
    private final List<Register> registers;
    /** By register number, the latest interval to have had it. */
    private final @Nullable Interval[] holders = new Interval[32];

    private RegisterAllocator(Liveness liveness, List<Register> registers) {
        this.liveness = liveness;
        this.registers = registers;
    }

    /** Gives each interval a register or a slot, except for copies, which may get neither. */
    static void allocate(Liveness liveness, InstructionSet set, int registerLimit, Frame frame) {
        List<Interval> intervals = liveness.all();
        for (Register.Kind kind : Register.Kind.values()) {
            List<Register> registers = allocatable(kind, set);
            RegisterAllocator allocator =
                    new RegisterAllocator(liveness, registers.subList(0, Math.min(registerLimit, registers.size())));
            for (Interval interval : intervals) {
                if (set.kind(interval.value) == kind
                        && !(kind == Register.Kind.VECTOR && liveness.crossesClobber(interval))) {
                    allocator.place(interval);
                }
            }
        }
        assignSlots(liveness, intervals, set, frame);
    }

    private static List<Register> allocatable(Register.Kind kind, InstructionSet set) {
        List<Register> registers = new ArrayList<>();
        if (kind == Register.Kind.GENERAL) {
            for (int number : GENERAL_NUMBERS) {
                registers.add(Register.general(number));
            }
        } else if (kind == Register.Kind.VECTOR) {
            for (int number = Emitter.V2.number() + 1; number < set.vectorRegisters; number++) {
                registers.add(Register.vector(number));
            }
        } else {
            for (int number = Emitter.K0.number() + 1; number < Emitter.K7.number(); number++) {
                registers.add(Register.mask(number));
            }
        }
        return registers;
    }

    private void place(Interval interval) {
        Register register = interval.original == null ? null : interval.original.register;
        if (register == null) {
            register = choose(interval);
        }
        if (register != null) {
            interval.register = register;
            holders[register.number()] = interval;
        }
    }

    private @Nullable Register choose(Interval interval) {
        for (Value source : interval.sources) {
            Interval dying = liveness.interval(source);
            Register register = dying == null ? null : dying.register;
            if (register != null && registers.contains(register) && holder(register, interval.start) == null) {
                return register;
            }
        }
        Interval victim = interval;
        for (Register register : registers) {
            Interval holder = holder(register, interval.start);
            if (holder == null) {
                return register;
            }
            if (holder.density() < victim.density()) {
                victim = holder;
            }
        }
        Register freed = victim.register;
        victim.register = null;
        if (victim.original != null) {
            victim.original.register = null;
        }
        return freed;
    }

    /** The interval that needs the register beyond this step. A step may write to a register that it reads last. */
    private @Nullable Interval holder(Register register, int position) {
        Interval holder = holders[register.number()];
        if (holder != null && holder.end <= position) {
            holder = holder.original;
        }
        return holder != null && holder.end > position && holder.register == register ? holder : null;
    }

    private static void assignSlots(Liveness liveness, List<Interval> intervals, InstructionSet set, Frame frame) {
        List<Interval> tenants = new ArrayList<>();
        for (Interval interval : intervals) {
            if (interval.register != null || liveness.interval(interval.value) != interval) {
                continue;
            }
            int size = slotBytes(interval.value, set);
            for (int i = 0; i < tenants.size() && interval.slot == null; i++) {
                Interval tenant = tenants.get(i);
                if (tenant.end < interval.start && slotBytes(tenant.value, set) == size) {
                    interval.slot = tenant.slot;
                    tenants.set(i, interval);
                }
            }
            if (interval.slot == null) {
                interval.slot = frame.newSlot(size);
                tenants.add(interval);
            }
        }
    }

    private static int slotBytes(Value value, InstructionSet set) {
        return set.kind(value) == Register.Kind.VECTOR ? InstructionSet.width(value) : 8;
    }
}
