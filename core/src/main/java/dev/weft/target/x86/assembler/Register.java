package dev.weft.target.x86.assembler;

/** A register at any of its widths. There is one instance of each, so {@code ==} compares them. */
public final class Register implements Operand {
    /** The register files. */
    public enum Kind {
        GENERAL,
        VECTOR,
        MASK
    }

    private static final Register[] GENERALS = file(Kind.GENERAL, 16);
    private static final Register[] VECTORS = file(Kind.VECTOR, 32);
    private static final Register[] MASKS = file(Kind.MASK, 8);

    public static final Register RAX = general(0);
    public static final Register RCX = general(1);
    public static final Register RDX = general(2);
    public static final Register RBX = general(3);
    public static final Register RSP = general(4);
    public static final Register RBP = general(5);
    public static final Register RSI = general(6);
    public static final Register RDI = general(7);

    private final Kind kind;
    private final int number;

    private Register(Kind kind, int number) {
        this.kind = kind;
        this.number = number;
    }

    private static Register[] file(Kind kind, int count) {
        Register[] registers = new Register[count];
        for (int number = 0; number < count; number++) {
            registers[number] = new Register(kind, number);
        }
        return registers;
    }

    public static Register general(int number) {
        return GENERALS[number];
    }

    public static Register vector(int number) {
        return VECTORS[number];
    }

    public static Register mask(int number) {
        return MASKS[number];
    }

    public Kind kind() {
        return kind;
    }

    public int number() {
        return number;
    }

    @Override
    public String toString() {
        return (kind == Kind.GENERAL ? "r" : kind == Kind.VECTOR ? "v" : "k") + number;
    }
}
