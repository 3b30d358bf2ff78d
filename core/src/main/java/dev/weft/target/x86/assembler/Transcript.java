package dev.weft.target.x86.assembler;

import dev.weft.target.x86.assembler.Operand.Immediate;
import dev.weft.target.x86.assembler.Operand.Memory;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** The instructions of an assembler as text in Intel's syntax. Each is added just before it is encoded. */
final class Transcript {
    /** Stands for a line's label, which is named only once all have their places. */
    static final String LABEL = "@";

    private static final List<String> FIRST_GENERALS = List.of("ax", "cx", "dx", "bx", "sp", "bp", "si", "di");
    private static final List<String> SIZES =
            List.of("byte", "word", "dword", "qword", "xmmword", "ymmword", "zmmword");

    private record Line(int offset, String text, @Nullable Label label) {}

    private record Constant(int elementBytes, int bytes) {}

    private final CodeBuffer buffer;
    private final List<Line> lines = new ArrayList<>();
    private final Map<Label, Constant> constants = new HashMap<>();

    Transcript(CodeBuffer buffer) {
        this.buffer = buffer;
    }

    void add(String mnemonic, List<String> operands, @Nullable Label label) {
        String padded = mnemonic.toLowerCase(Locale.ROOT) + " ".repeat(Math.max(1, 14 - mnemonic.length()));
        lines.add(new Line(buffer.size(), (padded + String.join(", ", operands)).strip(), label));
    }

    void add(String mnemonic, String... operands) {
        add(mnemonic, List.of(operands), null);
    }

    /** An instruction whose operands are all 64 bits wide. */
    void addWide(String mnemonic, Operand... operands) {
        List<String> texts = new ArrayList<>();
        for (Operand operand : operands) {
            texts.add(text(operand, 8));
        }
        add(mnemonic, texts, null);
    }

    void addConstant(Label label, int elementBytes, int bytes) {
        constants.putIfAbsent(label, new Constant(elementBytes, Math.max(elementBytes, bytes)));
    }

    static String text(Operand operand, int bytes) {
        return switch (operand) {
            case Register register -> name(register, bytes);
            case Immediate(long value) -> number(value);
            case Memory memory -> size(bytes) + address(memory);
            case Operand.Splat _, Operand.Ramp _ -> size(bytes) + "[rip+" + LABEL + "]";
        };
    }

    static String address(Memory memory) {
        Register index = memory.index();
        int displacement = memory.displacement();
        return "[" + name(memory.base(), 8)
                + (index == null ? "" : "+" + name(index, 8) + "*" + memory.scale())
                + (displacement > 0 ? "+" : "")
                + (displacement == 0 ? "" : number(displacement)) + "]";
    }

    static String number(long value) {
        return value < 0 ? "-0x" + Long.toHexString(-value) : "0x" + Long.toHexString(value);
    }

    private static String size(int bytes) {
        return SIZES.get(Integer.numberOfTrailingZeros(bytes)) + " ptr ";
    }

    private static String name(Register register, int bytes) {
        int number = register.number();
        return switch (register.kind()) {
            case MASK -> "k" + number;
            case VECTOR -> (bytes == 64 ? "zmm" : bytes == 32 ? "ymm" : "xmm") + number;
            case GENERAL -> {
                if (number >= FIRST_GENERALS.size()) {
                    yield "r" + number + (bytes == 1 ? "b" : bytes == 2 ? "w" : bytes == 4 ? "d" : "");
                }
                String word = FIRST_GENERALS.get(number);
                yield bytes == 1 ? word.replace("x", "") + "l" : bytes == 2 ? word : (bytes == 4 ? "e" : "r") + word;
            }
        };
    }

    /** A line for each instruction and constant, after its offset. Jumps go to L0, L1..., and constants are C0, C1... */
    String print(byte[] code) {
        TreeMap<Integer, Label> places = new TreeMap<>();
        for (Line line : lines) {
            if (line.label != null) {
                places.put(line.label.offset, line.label);
            }
        }
        Map<Integer, String> names = new HashMap<>();
        int jumpTargets = places.size() - constants.size();
        for (int offset : places.keySet()) {
            names.put(offset, names.size() < jumpTargets ? "L" + names.size() : "C" + (names.size() - jumpTargets));
        }
        List<Line> all = new ArrayList<>(lines);
        for (Label label : places.values()) {
            Constant constant = constants.get(label);
            if (constant != null) {
                all.add(new Line(label.offset, data(code, label.offset, constant), null));
            }
        }
        StringBuilder text = new StringBuilder();
        for (Line line : all) {
            if (names.containsKey(line.offset)) {
                text.append(names.get(line.offset)).append(":\n");
            }
            String body = line.label == null ? line.text : line.text.replace(LABEL, "" + names.get(line.label.offset));
            text.append(String.format(Locale.ROOT, "  %04x  %s\n", line.offset, body));
        }
        return text.toString();
    }

    private static String data(byte[] code, int offset, Constant constant) {
        ByteBuffer bytes = ByteBuffer.wrap(code).order(ByteOrder.LITTLE_ENDIAN);
        boolean wide = constant.elementBytes == 8;
        Set<String> values = new LinkedHashSet<>();
        for (int at = offset; at < offset + constant.bytes; at += constant.elementBytes) {
            values.add("0x" + (wide ? Long.toHexString(bytes.getLong(at)) : Integer.toHexString(bytes.getInt(at))));
        }
        // The lanes of a ramp all differ, and those of a splat are all the same.
        String directive = wide ? "dq " : "dd ";
        String elements = String.join(", ", values);
        if (values.size() > 1) {
            return directive + elements;
        }
        int count = constant.bytes / constant.elementBytes;
        double magnitude = Math.abs(wide ? bytes.getDouble(offset) : bytes.getFloat(offset));
        String asFloat = wide ? Double.toString(bytes.getDouble(offset)) : Float.toString(bytes.getFloat(offset));
        return directive
                + (count == 1 ? elements : count + " dup (" + elements + ")")
                + (magnitude >= (wide ? Double.MIN_NORMAL : Float.MIN_NORMAL) ? "  # " + asFloat : "");
    }
}
