package dev.weft.vm;

import java.util.HashMap;
import java.util.Map;

/** Numbers a function's registers densely in order of first write. Inputs and special registers keep their numbers. */
final class RegisterNumbers {
    static final long UNWRITTEN = -1;

    private final int inputCount;
    private final Map<Long, Long> numbers = new HashMap<>();

    RegisterNumbers(int inputCount) {
        this.inputCount = inputCount;
    }

    long write(long register) {
        if (of(register) == UNWRITTEN) {
            numbers.put(register, count());
        }
        return of(register);
    }

    long of(long register) {
        return register < inputCount || Argument.isSpecial(register)
                ? register
                : numbers.getOrDefault(register, UNWRITTEN);
    }

    long count() {
        return (long) inputCount + numbers.size();
    }
}
