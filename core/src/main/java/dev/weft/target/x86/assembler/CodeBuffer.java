package dev.weft.target.x86.assembler;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** The growing bytes, the references to labels within them, and the constants that will follow them. */
final class CodeBuffer {
    /** Four bytes at {@code offset} that hold the distance from {@code origin} to the label. */
    private record Reference(int offset, int origin, Label label) {}

    private static final int BREAKPOINT = 0xCC;

    private final List<Reference> references = new ArrayList<>();
    private final Map<ByteBuffer, Label> pool = new LinkedHashMap<>();
    private byte[] bytes = new byte[4096];
    private int size;

    int size() {
        return size;
    }

    void put(int value) {
        if (size == bytes.length) {
            bytes = Arrays.copyOf(bytes, 2 * size);
        }
        bytes[size++] = (byte) value;
    }

    /** The low {@code count} bytes, least significant first. */
    void put(long value, int count) {
        for (int i = 0; i < count; i++) {
            put((int) (value >> (8 * i)));
        }
    }

    /** A 32-bit distance from the end of the instruction, which has {@code trailingBytes} more to come. */
    void putDistance(Label label, int trailingBytes) {
        references.add(new Reference(size, size + 4 + trailingBytes, label));
        put(0, 4);
    }

    /** The label of the pooled lanes {@code first}, {@code first + step} and so on. Equal constants share one. */
    Label constant(long first, long step, int elementBytes, int totalBytes) {
        byte[] content = new byte[Math.max(elementBytes, totalBytes)];
        long lane = first;
        for (int start = 0; start < content.length; start += elementBytes, lane += step) {
            for (int i = 0; i < elementBytes; i++) {
                content[start + i] = (byte) (lane >> (8 * i));
            }
        }
        Label fresh = new Label();
        Label known = pool.putIfAbsent(ByteBuffer.wrap(content), fresh);
        return known == null ? fresh : known;
    }

    byte[] finish() {
        // Widest first, so that each is aligned to its size. They start on a cache line that holds no code.
        while (!pool.isEmpty() && size % 64 != 0) {
            put(BREAKPOINT);
        }
        for (int width = 64; width >= 4; width /= 2) {
            for (Map.Entry<ByteBuffer, Label> entry : pool.entrySet()) {
                if (entry.getKey().capacity() == width) {
                    entry.getValue().offset = size;
                    for (int i = 0; i < width; i++) {
                        put(entry.getKey().get(i));
                    }
                }
            }
        }
        byte[] code = Arrays.copyOf(bytes, size);
        ByteBuffer patches = ByteBuffer.wrap(code).order(ByteOrder.LITTLE_ENDIAN);
        for (Reference reference : references) {
            if (reference.label.offset == Label.UNBOUND) {
                throw new IllegalStateException("the label used at byte " + reference.offset + " was never bound");
            }
            patches.putInt(reference.offset, reference.label.offset - reference.origin);
        }
        return code;
    }

    /**
     * The ModRM byte and what follows it to name a register or memory.
     *
     * @param unit what a one-byte displacement is multiplied by: 1, except under EVEX
     */
    void putOperands(int field, Operand operand, int unit) {
        int middle = (field & 7) << 3;
        if (operand instanceof Register register) {
            put(0xC0 | middle | (register.number() & 7));
            return;
        }
        if (!(operand instanceof Operand.Memory memory) || memory.index() == Register.RSP) {
            throw new IllegalStateException(operand + " cannot be encoded here");
        }
        int base = memory.base().number() & 7;
        int displacement = memory.displacement();
        int scaled = displacement / unit;
        // Without a displacement, the code of rbp and r13 means something else.
        int mode = displacement == 0 && base != 5 ? 0 : displacement % unit == 0 && scaled == (byte) scaled ? 1 : 2;
        Register index = memory.index();
        if (index == null && base != 4) {
            put((mode << 6) | middle | base);
        } else {
            put((mode << 6) | middle | 4);
            int indexBits = index == null ? 4 : index.number() & 7;
            put((Integer.numberOfTrailingZeros(memory.scale()) << 6) | (indexBits << 3) | base);
        }
        put(mode == 1 ? scaled : displacement, mode * mode);
    }

    /** The bits R, X and B, in that order, that extend a register field and an operand beyond eight registers. */
    static int extensionBits(int field, Operand operand) {
        int bits = (field & 8) >> 1;
        if (operand instanceof Register register) {
            // Only vectors reach 16, and EVEX keeps that bit in X.
            return bits | (register.number() >> 3);
        }
        if (operand instanceof Operand.Memory memory) {
            Register index = memory.index();
            return bits
                    | (index == null ? 0 : (index.number() & 8) >> 2)
                    | (memory.base().number() >> 3);
        }
        return bits;
    }
}
