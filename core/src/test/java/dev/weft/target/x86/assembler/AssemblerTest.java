package dev.weft.target.x86.assembler;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import dev.weft.target.x86.assembler.Assembler.Arithmetic;
import dev.weft.target.x86.assembler.Assembler.Plain;
import dev.weft.target.x86.assembler.Assembler.Shift;
import dev.weft.target.x86.assembler.Assembler.Unary;
import dev.weft.target.x86.assembler.Operand.Immediate;
import dev.weft.target.x86.assembler.Operand.Memory;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class AssemblerTest {
    private static final List<String> LEGACY_NAMES = List.of("ax", "cx", "dx", "bx", "sp", "bp", "si", "di");
    private static final List<String> CONDITION_NAMES =
            List.of("b", "ae", "e", "ne", "be", "a", "s", "ns", "p", "np", "l", "ge", "le", "g");
    private static final int[] DISPLACEMENTS = {
        0, 1, -1, 4, 8, 16, 32, 64, -64, 127, 128, -128, -129, 127 * 4, 127 * 64, 128 * 64, -128 * 64, 4097, -(1 << 27)
    };

    /**
     * The operands of each opcode, from Intel's manual: v a vector, h half of one, q a quarter, x 16 bytes, k a mask, c
     * what a comparison gives, r and d a general register of 8 and 4 bytes, m memory, i an immediate, b a blend's mask.
     * A capital may be memory instead. After a slash come the widths, if not all.
     */
    private static final Map<String, String> OPERANDS = Map.ofEntries(
            Map.entry("vV", "VMOVUP.|VSQRT..|VPABS.|VCVTT?(PS2U?DQ|PD2U?QQ|U?DQ2PS|U?QQ2PD)"),
            Map.entry("vH", "VPMOV.X(WD|DQ)|VCVTT?(PS2PD|PS2U?QQ|U?DQ2PD)"),
            Map.entry("hV", "VCVTT?(PD2PS|PD2U?DQ|U?QQ2PS)"),
            Map.entry("vQ", "VPMOV.XBD"),
            Map.entry("vX", "VBROADCASTSS|VPBROADCASTQ"),
            Map.entry(
                    "vvV",
                    "V(ADD|SUB|MUL|DIV|MIN|MAX|ANDN?|X?OR|UNPCK.|FMADD...)P.|VP(ADD|SUB|MULL|MIN.|MAX.|S..V).|VPMULUDQ|VPMADD.*|VPDPBUSD|VPACK.*|VPCMP(EQ|GT)."),
            Map.entry("vvVi", "VSHUFPS"),
            Map.entry("cvVi", "VCMPP.|VPCMPU?."),
            Map.entry("vVi", "VROUNDP."),
            Map.entry("vvi", "VPS(LL|RL|RA)."),
            Map.entry("vvVb", "VBLEND.P."),
            Map.entry("vvm", "VMASKMOVP."),
            Map.entry("mvv", "VMASKMOVP._STORE"),
            Map.entry("mv", "VMOVUP._STORE"),
            Map.entry("Hv", "VPMOV(DW|QD)"),
            Map.entry("Qv", "VPMOVDB"),
            Map.entry("dv", "VMOVMSKPS"),
            Map.entry("vvXi/32,64", "VINSERTF128"),
            Map.entry("Xvi/32,64", "VEXTRACTF128"),
            Map.entry("Hvi/64", "VEXTRACTF32X8"),
            Map.entry("vvmi/16", "VPINSR."),
            Map.entry("mv/16", "VMOVS._STORE"),
            Map.entry("vr/16", "VMOVQ"),
            Map.entry("rv/16", "VMOVQ_STORE|VCVTTSD2SI"),
            Map.entry("vV/16", "VUCOMIS."),
            Map.entry("vvr/16", "VCVTSI2S."),
            Map.entry("kK/16", "KMOVW"),
            Map.entry("kk/16", "KNOTW"),
            Map.entry("mk/16", "KMOVW_STORE"),
            Map.entry("kd/16", "KMOVW_FROM_GENERAL"),
            Map.entry("dk/16", "KMOVW_TO_GENERAL"),
            Map.entry("kkk/32", "K(ANDN?|X?OR)W"));

    private final Random random = new Random(1);
    private final Assembler assembler = new Assembler(true);
    private final VectorAssembler vectors = assembler.vectors(true);
    private final List<String> expected = new ArrayList<>();

    @TempDir
    Path folder;

    @Test
    void generalInstructionsReadBackAsWritten() throws IOException {
        for (int round = 0; round < 300; round++) {
            Register to = Register.general(round % 16);
            Register other = Register.general((round + 1 + random.nextInt(15)) % 16);
            Memory memory = memory();
            Operand from = random.nextBoolean() ? other : memory;
            String pair = text(to, 8) + "," + text(from, 8);
            int value = DISPLACEMENTS[round % DISPLACEMENTS.length];
            for (Arithmetic operation : Arithmetic.values()) {
                expect(name(operation) + " " + pair, () -> assembler.arithmetic(operation, to, from));
                expect(
                        name(operation) + " " + text(from, 8) + "," + hex(value),
                        () -> assembler.arithmetic(operation, from, value));
            }
            for (Unary operation : Unary.values()) {
                expect(name(operation) + " " + text(from, 8), () -> assembler.unary(operation, from));
            }
            for (Shift shift : Shift.values()) {
                expect(
                        name(shift) + " " + text(to, 8) + "," + hex(value & 63),
                        () -> assembler.shift(shift, to, value & 63));
                expect(name(shift) + " " + text(to, 8) + ",cl", () -> assembler.shiftByRcx(shift, to));
            }
            for (int bytes : new int[] {1, 2, 4, 8}) {
                expect("mov " + text(memory, bytes) + "," + text(to, bytes), () -> assembler.store(memory, to, bytes));
                String signed = bytes == 8 ? "mov " : bytes == 4 ? "movsxd " : "movsx ";
                expect(signed + text(to, 8) + "," + text(from, bytes), () -> assembler.extend(to, from, bytes, true));
                String unsigned = bytes >= 4 ? "mov " + text(to, bytes) : "movzx " + text(to, 8);
                expect(unsigned + "," + text(from, bytes), () -> assembler.extend(to, from, bytes, false));
            }
            int which = round % CONDITION_NAMES.size();
            Condition condition = List.of(Condition.values()).get(which);
            expect("cmov" + CONDITION_NAMES.get(which) + " " + pair, () -> assembler.moveIf(condition, to, from));
            expect("set" + CONDITION_NAMES.get(which) + " " + text(to, 1), () -> assembler.set(condition, to));
            expect("mov " + text(to, 4) + ",0x80000000", () -> assembler.move(to, new Immediate(1L << 31)));
            expect("mov " + text(to, 8) + "," + hex(-2), () -> assembler.move(to, new Immediate(-2)));
            expect("movabs " + text(to, 8) + "," + hex(-1L << 32), () -> assembler.move(to, new Immediate(-1L << 32)));
            expect("lea " + text(to, 8) + "," + text(memory, 8), () -> assembler.loadAddress(to, memory));
            expect("imul " + pair, () -> assembler.multiply(to, from));
            expect("imul " + pair + "," + hex(value), () -> assembler.multiply(to, from, value));
            expect("test " + text(from, 8) + "," + hex(value), () -> assembler.test(from, value));
            expect("push " + text(to, 8), () -> assembler.push(to));
            expect("pop " + text(to, 8), () -> assembler.pop(to));
            expect("prefetcht1 " + text(memory, 1), () -> assembler.prefetch(memory));
        }
        for (Plain plain : Plain.values()) {
            expect(name(plain), () -> assembler.plain(plain));
        }
        assertReadsBack();
    }

    @Test
    void vectorInstructionsReadBackAsWritten() throws IOException {
        Set<Opcode> covered = EnumSet.noneOf(Opcode.class);
        for (Opcode opcode : Opcode.values()) {
            for (Map.Entry<String, String> entry : OPERANDS.entrySet()) {
                if (opcode.name().matches(entry.getValue())) {
                    assertThat(covered.add(opcode)).as("one row for %s", opcode).isTrue();
                    String[] row = (entry.getKey() + "/16,32,64").split("/", -1);
                    for (String width : row[1].split(",", -1)) {
                        int bytes = Integer.parseInt(width);
                        for (int round = 0; round < 30 && (bytes < 64 || opcode.hasEvex()); round++) {
                            vectorInstruction(
                                    opcode,
                                    row[0],
                                    bytes,
                                    opcode.hasEvex() && (bytes == 64 || !opcode.hasVex() || round % 2 == 0));
                        }
                    }
                }
            }
        }
        assertThat(covered).containsExactly(Opcode.values());
        assertReadsBack();
    }

    private void vectorInstruction(Opcode opcode, String kinds, int bytes, boolean evex) {
        List<Operand> operands = new ArrayList<>();
        List<String> texts = new ArrayList<>();
        for (char kind : kinds.replace("i", "").replace("b", evex ? "" : "v").toCharArray()) {
            char lower = Character.toLowerCase(kind);
            Operand operand = kind == 'm' || (kind != lower && random.nextBoolean())
                    ? broadcastSometimes(memory(), evex && opcode.broadcasts())
                    : lower == 'k' || (kind == 'c' && evex)
                            ? Register.mask(random.nextInt(8))
                            : kind == 'r' || kind == 'd'
                                    ? Register.general(random.nextInt(16))
                                    : Register.vector(random.nextInt(evex ? 32 : 16));
            int width = switch (lower) {
                case 'r' -> 8;
                case 'd' -> 4;
                case 'x', 'q' -> 16;
                case 'h' -> Math.max(16, bytes / 2);
                default -> bytes;
            };
            operands.add(operand);
            texts.add(text(operand, width));
        }
        // A comparison with a predicate below 32 would read back under another name.
        int immediate = 32 + random.nextInt(200);
        Register mask =
                evex && (kinds.endsWith("b") || random.nextBoolean()) ? Register.mask(1 + random.nextInt(7)) : null;
        String masking = mask == null ? "" : "{" + mask + "}";
        Operand first = operands.get(0);
        Operand second = operands.get(1);
        if (kinds.endsWith("b")) {
            Register chooser = evex ? mask : (Register) operands.get(3);
            vectors.blend(opcode, bytes, (Register) first, (Register) second, operands.get(2), chooser);
        } else if (kinds.equals("mvv")) {
            vectors.storeMasked(opcode, bytes, first, (Register) operands.get(2), (Register) second);
        } else if (kinds.matches("[mHQ]v")) {
            vectors.storeMasked(opcode, bytes, first, (Register) second, mask);
        } else if (kinds.matches("v[VHQX]") && !opcode.name().startsWith("VUCOMI")) {
            vectors.unaryMasked(opcode, bytes, (Register) first, second, mask);
            masking += mask == null ? "" : "{z}";
        } else {
            masking = "";
            unmasked(opcode, bytes, operands, kinds.endsWith("i") ? immediate : -1);
        }
        texts.set(0, texts.getFirst() + masking);
        if (kinds.endsWith("i")) {
            texts.add(hex(immediate));
        }
        expected.add(name(opcode).replaceAll("_.*", "") + " " + String.join(",", texts));
    }

    private void unmasked(Opcode opcode, int bytes, List<Operand> operands, int immediate) {
        Operand first = operands.get(0);
        Operand second = operands.get(1);
        if (opcode.name().endsWith("_STORE")) {
            vectors.store(opcode, bytes, first, (Register) second);
        } else if (opcode.name().startsWith("VEXTRACT")) {
            vectors.extract(opcode, bytes, first, (Register) second, immediate);
        } else if (operands.size() == 2 && immediate < 0) {
            vectors.unary(opcode, bytes, (Register) first, second);
        } else if (operands.size() == 2) {
            vectors.unary(opcode, bytes, (Register) first, second, immediate);
        } else if (immediate < 0) {
            vectors.binary(opcode, bytes, (Register) first, (Register) second, operands.get(2));
        } else {
            vectors.binary(opcode, bytes, (Register) first, (Register) second, operands.get(2), immediate);
        }
    }

    @Test
    void comparisonsAreListedByTheirPredicates() throws IOException {
        for (int predicate = 0; predicate < 32; predicate++) {
            for (Opcode opcode : List.of(Opcode.VCMPPS, Opcode.VCMPPD, Opcode.VPCMPD, Opcode.VPCMPUQ)) {
                vectors.binary(opcode, 64, Register.mask(1), Register.vector(2), memory(), predicate);
            }
        }
        byte[] code = assembler.finish();
        Objdump.assertLists(assembler.listing(code), code, folder);
    }

    @Test
    void jumpsReachTheirLabelsAcrossPadding() throws IOException {
        for (int padding = 1; padding < 200; padding++) {
            Label label = new Label();
            int start = assembler.size();
            assembler.jump(label);
            assembler.jumpIf(Condition.LESS, label);
            assembler.align(16);
            assembler.bind(label);
            String place = hex(assembler.size());
            assertThat(assembler.size()).isEqualTo(Math.ceilDiv(start + 11, 16) * 16);
            expected.addAll(List.of("jmp " + place, "jl " + place));
            for (int i = 0; i < padding; i++) {
                expect("ret", () -> assembler.plain(Plain.RET));
            }
            expect("jne " + place, () -> assembler.jumpIf(Condition.NOT_EQUAL, label));
        }
        assertReadsBack();
    }

    @Test
    void pooledConstantsAreSharedAlignedAndReached() throws IOException {
        Register v = Register.vector(1);
        vectors.binary(Opcode.VADDPS, 64, v, v, new Operand.Splat(7, 4));
        vectors.binary(Opcode.VCMPPS, 64, Register.mask(1), v, new Operand.Splat(7, 4), 1);
        vectors.binary(Opcode.VADDPS, 32, v, v, new Operand.Splat(7, 4));
        vectors.unary(Opcode.VMOVUPS, 64, v, new Operand.Ramp(8));
        byte[] code = assembler.finish();
        List<String> lines = Objdump.disassemble(code, folder).stream()
                .limit(4)
                .map(Objdump.Line::text)
                .toList();
        int[] places = lines.stream()
                .mapToInt(line -> Integer.decode(line.replaceAll(".*# ", "")))
                .toArray();
        ByteBuffer pool = ByteBuffer.wrap(code).order(ByteOrder.LITTLE_ENDIAN);
        Objdump.assertLists(assembler.listing(code), code, folder);
        assertThat(places).containsExactly(160, 160, 128, 64);
        assertThat(pool.getInt(places[0])).isEqualTo(7);
        for (int lane = 0; lane < 8; lane++) {
            assertThat(pool.getInt(places[2] + 4 * lane)).isEqualTo(7);
            assertThat(pool.getLong(places[3] + 8 * lane)).isEqualTo(lane);
        }
    }

    @Test
    void refusesAvx512WhereItIsNotAllowedAndLabelsThatAreNotBound() {
        VectorAssembler avx2 = assembler.vectors(false);
        Register v = Register.vector(1);
        assertThatIllegalStateException().isThrownBy(() -> avx2.unary(Opcode.VPABSQ, 32, v, v));
        assertThatIllegalStateException().isThrownBy(() -> avx2.unary(Opcode.VMOVUPS, 32, v, Register.vector(16)));
        assertThatIllegalStateException().isThrownBy(() -> avx2.unary(Opcode.KMOVW, 16, Register.mask(1), memory()));
        assembler.jump(new Label());
        assertThatIllegalStateException().isThrownBy(assembler::finish);
    }

    private void expect(String text, Runnable instruction) {
        expected.add(text);
        instruction.run();
    }

    private void assertReadsBack() throws IOException {
        byte[] code = assembler.finish();
        Objdump.assertLists(assembler.listing(code), code, folder);
        List<String> actual = Objdump.disassemble(code, folder).stream()
                .map(line -> line.text()
                        .replaceAll("\\w+ PTR |\\+0x0(?=])|^rex |^\\{e?vex} |\\{1to\\d+}", "")
                        .replaceAll("\\w+ BCST ", "all")
                        .replace("f32x4", "f128")
                        .replace("vrndscale", "vround"))
                .filter(text -> !text.startsWith("nop") && !text.equals("xchg ax,ax"))
                .toList();
        for (int i = 0; i < Math.min(actual.size(), expected.size()); i++) {
            assertThat(actual.get(i)).isEqualTo(expected.get(i));
        }
        assertThat(actual.size()).isEqualTo(expected.size());
    }

    private Memory memory() {
        Register base = Register.general(random.nextInt(16));
        Register index = Register.general(random.nextInt(16));
        int displacement = DISPLACEMENTS[random.nextInt(DISPLACEMENTS.length)];
        return index == Register.RSP || random.nextBoolean()
                ? new Memory(base, displacement)
                : new Memory(base, index, 1 << random.nextInt(4), displacement);
    }

    private Memory broadcastSometimes(Memory memory, boolean allowed) {
        return allowed && random.nextBoolean() ? memory.broadcasting() : memory;
    }

    private static String text(Operand operand, int bytes) {
        if (operand instanceof Memory memory) {
            int displacement = memory.displacement();
            return (memory.broadcast() ? "all[" : "[") + text(memory.base(), 8)
                    + (memory.index() == null ? "" : "+" + text(memory.index(), 8) + "*" + memory.scale())
                    + (displacement == 0 ? "" : (displacement < 0 ? "-" : "+") + hex(Math.abs(displacement))) + "]";
        }
        Register register = (Register) operand;
        int number = register.number();
        return switch (register.kind()) {
            case MASK -> "k" + number;
            case VECTOR -> (bytes == 64 ? "zmm" : bytes == 32 ? "ymm" : "xmm") + number;
            case GENERAL ->
                number >= 8
                        ? "r" + number + (bytes == 1 ? "b" : bytes == 2 ? "w" : bytes == 4 ? "d" : "")
                        : bytes == 1
                                ? LEGACY_NAMES.get(number).replace("x", "") + "l"
                                : (bytes == 8 ? "r" : bytes == 4 ? "e" : "") + LEGACY_NAMES.get(number);
        };
    }

    private static String name(Enum<?> constant) {
        return constant.name().toLowerCase(Locale.ROOT);
    }

    private static String hex(long value) {
        return "0x" + Long.toHexString(value);
    }
}
