package dev.weft.vm;

import static dev.weft.vm.Programs.refused;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.WeftException;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Random;
import org.junit.jupiter.api.Test;

class TextFormsTest {
    private static final String SAMPLE = """
            weft_vm 1

            declare main vm_func
            declare "my add" packed_func

            constant c[0] tensor float32[2] "AACAPwAAAEA="

            function main inputs 1 (x) registers 2
              if %0, 3
              call "my add"(%vm, i-7, c[0], f[main]) dst %void
              goto 1
              call "my add"() dst %1
              ret %1
            end
            """;

    @Test
    void viewsAreExactInAnyLocale() {
        Locale usual = Locale.getDefault();
        Locale.setDefault(Locale.forLanguageTag("tr-u-nu-arab"));
        try {
            Executable executable = Executable.fromAssembly(SAMPLE);
            assertThat(((Tensor) executable.constants().getFirst()).toFloatArray())
                    .containsExactly(1, 2);
            assertThat(executable.asAssembly()).isEqualTo(SAMPLE);
            assertThat(executable.stats()).contains("(# 1): [[2]]", "(#2): [main, my add]");
            assertThat(executable.asText()).contains("If    %0, 3", "i-7");
            assertThat(executable.asPython()).isEqualTo("""
                    ib = rx.Builder()
                    with ib.function("main", num_inputs=1):
                        ib.emit_if(ib.r(0), 3)
                        ib.emit_call("my add", args=[ib.r(vm), ib.imm(-7), ib.c(0), ib.f("main")])
                        ib.emit_goto(1)
                        ib.emit_call("my add", args=[], dst=ib.r(1))
                        ib.emit_ret(ib.r(1))
                    """);
        } finally {
            Locale.setDefault(usual);
        }
    }

    @Test
    void randomProgramsRoundTripThroughUtf8() {
        Random random = new Random(3);
        for (int trial = 0; trial < 200; trial++) {
            Executable original = randomProgram(random);
            String text = new String(original.asAssembly().getBytes(StandardCharsets.UTF_8), StandardCharsets.UTF_8);
            Executable parsed = Executable.fromAssembly(text);
            assertThat(parsed.functionTable()).as(text).isEqualTo(original.functionTable());
            assertThat(parsed.functionMap()).isEqualTo(original.functionMap());
            assertThat(parsed.instructionData()).isEqualTo(original.instructionData());
            assertThat(contents(parsed)).isEqualTo(contents(original));
        }
    }

    @Test
    void faultsHaveALineAndAColumn() {
        refusedWith("weft_vm 1", "weft_vm 2", "line 1, column 9: found version 2");
        refusedWith("goto 1", "jump 1", "line 11, column 3: expected an instruction, but found \"jump\"");
        refusedWith("goto 1", "goto 9", "line 11, column 3: function main, instruction 2");
        refusedWith("f[main]", "f[other]", "line 10, column 35: function other is not declared");
        refusedWith("float32[2]", "float32[99999999999, 99999999999]", "line 6, column 56: 8 bytes do not fit");
        refusedWith("registers 2", "registers 2000000000", "line 8, column 38");
        refusedWith("packed_func", "vm_func", "line 4, column 9: function my add has no body");
        refusedWith("\"my add\" p", "\"my\\q\" p", "line 4, column 12: unknown escape");
        refusedWith("end\n", "# none\n", "line 15, column 1: expected an instruction, but found the end");
    }

    @Test
    void anyDamageGivesAnExecutableOrAPlace() {
        for (int at = 0; at < SAMPLE.length(); at++) {
            for (String insert : List.of("", "\"", "\\", "-", "0", "99999999999999999", "\n", "#", ",", "é")) {
                for (String rest : List.of("", SAMPLE.substring(at + 1))) {
                    try {
                        String text = Executable.fromAssembly(SAMPLE.substring(0, at) + insert + rest)
                                .asAssembly();
                        assertThat(Executable.fromAssembly(text).asAssembly()).isEqualTo(text);
                    } catch (WeftException refusal) {
                        assertThat(refusal.getMessage()).containsPattern("^line \\d+, column \\d+: ");
                    }
                }
            }
        }
    }

    private static void refusedWith(String part, String replacement, String message) {
        refused(() -> Executable.fromAssembly(SAMPLE.replace(part, replacement)), message);
    }

    private static List<Object> contents(Executable executable) {
        return executable.constants().stream()
                .map(constant -> switch (constant) {
                    case Tensor t ->
                        List.of(
                                t.type(),
                                Shape.of(t.shape()),
                                t.data().asByteBuffer(),
                                t.data().isReadOnly());
                    case Double number -> List.of(Double.doubleToRawLongBits(number));
                    default -> constant;
                })
                .toList();
    }

    private static String randomName(Random random) {
        List<String> parts =
                List.of("end", "i1", "\"", "\\", "\n", "\r", "\0", " ", "#", "]", "\ud800", "😀", "\u2028", "%");
        StringBuilder name = new StringBuilder();
        for (int count = random.nextInt(4); count > 0; count--) {
            name.append(parts.get(random.nextInt(parts.size())));
        }
        return name.toString();
    }

    /** The table's order differs from the code's. */
    private static Executable randomProgram(Random random) {
        ExecutableBuilder b = new ExecutableBuilder();
        List<String> names = List.of("a" + randomName(random), "b" + randomName(random));
        b.declareFunction(names.getLast(), FunctionInfo.Kind.VM_FUNCTION);
        for (String name : names) {
            b.beginFunction(name, 2, List.of(randomName(random), randomName(random)));
            DataType type = List.of(DataType.values())
                    .get(random.nextInt(List.of(DataType.values()).indexOf(DataType.STRING)));
            Tensor tensor =
                    Tensor.zeros(type, random.longs(random.nextInt(3), 0, 4).toArray());
            tensor.data().fill((byte) random.nextInt(type == DataType.BOOL ? 2 : 256));
            List<Argument> arguments = new ArrayList<>(List.of(b.r(1), Argument.VOID, b.f(names.getLast())));
            for (Object constant : List.of(
                    tensor,
                    type,
                    Shape.of(random.longs(random.nextInt(3)).toArray()),
                    randomName(random),
                    random.nextLong() >> random.nextInt(20),
                    -0.0,
                    Double.NEGATIVE_INFINITY,
                    Double.longBitsToDouble(random.nextLong()),
                    Double.longBitsToDouble(random.nextInt() | -1L << 51))) {
                arguments.add(b.convertConstant(constant));
            }
            b.emitRet(b.call(randomName(random), arguments));
            b.endFunction();
        }
        return b.get();
    }
}
