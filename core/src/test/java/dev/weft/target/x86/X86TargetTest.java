package dev.weft.target.x86;

import static dev.weft.tensor.DataType.FLOAT32;
import static dev.weft.tensor.DataType.FLOAT64;
import static dev.weft.tensor.DataType.INT32;
import static dev.weft.tensor.DataType.INT64;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.weft.WeftException;
import dev.weft.graph.DotProduct;
import dev.weft.graph.Operation;
import dev.weft.graph.Operator;
import dev.weft.kernel.Pointer;
import dev.weft.kernel.Statement;
import dev.weft.kernel.TileShape;
import dev.weft.kernel.Value;
import dev.weft.target.CompiledKernel;
import dev.weft.target.HandKernel;
import dev.weft.target.x86.assembler.Objdump;
import dev.weft.tensor.DataType;
import java.io.File;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.MethodSource;

class X86TargetTest {
    @TempDir
    Path folder;

    static List<X86Target> targets() {
        return List.of(X86Target.avx2(), X86Target.avx512());
    }

    @Test
    void obstaclesNameWhatIsMissing() {
        assertThat(Host.platformObstacle("Linux", "aarch64")).contains("aarch64");
        assertThat(Host.platformObstacle("Windows 11", "amd64")).contains("Windows 11");
        assertThat(Host.platformObstacle("Linux", "amd64")).isNull();
        assertThat(new Processor(~(1 << 12), -1, 0, 0, -1).obstacle(InstructionSet.AVX2))
                .contains("FMA");
        assertThat(new Processor(-1, ~(1 << 31), 0, 0, -1).obstacle(InstructionSet.AVX512))
                .contains("lacks AVX-512");
        assertThat(new Processor(-1, -1, 0, 0, 7).obstacle(InstructionSet.AVX512))
                .contains("not enabled AVX-512");
        assertThat(new Processor(-1, 1 << 5, 0, 0, 7).obstacle(InstructionSet.AVX2))
                .isNull();
    }

    @Test
    void eachEncodingOfVnniHasItsOwnFlag() {
        Processor cascadeLake = new Processor(-1, -1, 1 << 11, 0, -1);
        Processor alderLake = new Processor(-1, 1 << 5, 0, 1 << 4, 7);
        assertThat(cascadeLake.hasVnni(InstructionSet.AVX512)).isTrue();
        assertThat(cascadeLake.hasVnni(InstructionSet.AVX2)).isFalse();
        assertThat(alderLake.hasVnni(InstructionSet.AVX512)).isFalse();
        assertThat(alderLake.hasVnni(InstructionSet.AVX2)).isTrue();
    }

    /** Runs in a JVM of its own. */
    static final class PrintObstacles {
        public static void main(String[] arguments) {
            System.out.println(X86Target.avx2().obstacle());
            System.out.println(X86Target.avx512().obstacle());
        }
    }

    @Test
    void deniedNativeAccessIsAnObstacle() throws IOException {
        assumeTrue(Host.obstacle() == null, Host.obstacle());
        String java = Path.of(System.getProperty("java.home"), "bin", "java").toString();
        String path =
                System.getProperty("jdk.module.path", "") + File.pathSeparator + System.getProperty("java.class.path");
        Process process = new ProcessBuilder(
                        java, "--illegal-native-access=deny", "-cp", path, PrintObstacles.class.getName())
                .redirectErrorStream(true)
                .start();
        assertThat(new String(process.getInputStream().readAllBytes(), UTF_8).lines())
                .filteredOn(line -> line.startsWith("native access is denied"))
                .hasSize(2);
    }

    @Test
    void refusesHeapMemoryAndRunsAfterClosing() {
        X86Target target = X86Target.avx2();
        assumeTrue(target.obstacle() == null, target.obstacle());
        HandKernel k = new HandKernel();
        k.store(k.locate(0, INT64), null, 0, k.index(1));
        CompiledKernel kernel = target.compile(k.build());
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment scratch = arena.allocate(64, 64);
            MemorySegment[] onHeap = {MemorySegment.ofArray(new long[1])};
            assertThatIllegalStateException().isThrownBy(() -> kernel.run(onHeap, new long[0], 0, 1, scratch));
            kernel.close();
            kernel.close();
            MemorySegment[] offHeap = {arena.allocate(8)};
            assertThatIllegalStateException().isThrownBy(() -> kernel.run(offHeap, new long[0], 0, 1, scratch));
        }
    }

    @Test
    void largeBlocksStartOnAPageAndEndWithTheirArena() {
        assumeTrue(Host.obstacle() == null, Host.obstacle());
        MemorySegment block;
        try (Arena arena = Arena.ofShared()) {
            block = X86Target.avx2()
                    .allocate(arena, 3 * Host.HUGE_PAGE_BYTES + 5)
                    .fill((byte) 1);
            assertThat(block.address() % 4096).isZero();
            assertThat(block.byteSize()).isEqualTo(3 * Host.HUGE_PAGE_BYTES + 5);
        }
        assertThat(block.scope().isAlive()).isFalse();
    }

    @Test
    void refusesAFrameThatCouldOverflowTheStack() {
        HandKernel k = new HandKernel();
        Pointer data = k.locate(0, FLOAT32);
        List<Value> alive = IntStream.range(0, 5000)
                .mapToObj(i -> k.load(data, null, i, 16))
                .toList();
        alive.forEach(value -> k.store(data, null, 0, value));
        assertThatThrownBy(() -> X86Target.avx512().machineCode(k.build()))
                .isInstanceOf(WeftException.class)
                .hasMessageContaining("kernel test", "limit");
    }

    @ParameterizedTest
    @MethodSource("targets")
    void hasTheVectorsThatTheMathLibraryIsMadeOf(X86Target target) {
        for (DataType type : List.of(FLOAT32, FLOAT64, INT32, INT64)) {
            assertThat(target.hasVector(type, target.vectorBytes() / 8)).isTrue();
            for (Operator operator : Operator.values()) {
                if (operator.accepts(type) && !operator.isIntegerDivision()) {
                    assertThat(target.hasVectorOperator(operator, type, operator == Operator.CAST ? INT32 : type))
                            .isTrue();
                }
            }
            assertThat(target.hasVectorOperator(Operator.CAST, type, FLOAT32)).isTrue();
            assertThat(target.hasVectorOperator(Operator.CAST, type, FLOAT64)).isTrue();
        }
    }

    @ParameterizedTest
    @MethodSource("targets")
    void innerLoopsKeepTheirValuesInRegistersWhateverLivesOutside(X86Target target) throws IOException {
        int lanes = target.vectorBytes() / 4;
        HandKernel k = new HandKernel();
        List<Pointer> pointers =
                IntStream.range(0, 40).mapToObj(i -> k.locate(i, FLOAT32)).toList();
        List<Value> factors = pointers.stream()
                .map(pointer -> k.load(pointer, null, 0, lanes))
                .toList();
        Value count = k.size(0);
        k.loop(k.index(0), count, 1, row -> {
            for (int group = 0; group < 40; group += 8) {
                int first = group;
                List<Value> sums = IntStream.range(0, 4)
                        .mapToObj(i -> k.variable(k.constant(FLOAT32, lanes, 0)))
                        .toList();
                k.loop(k.index(0), count, lanes, i -> {
                    for (int term = first; term < first + 8; term++) {
                        Value sum = sums.get(term % 4);
                        k.assign(
                                sum,
                                k.compute(
                                        Operator.FMA, k.load(pointers.get(term), i, 0, lanes), factors.get(term), sum));
                    }
                });
                sums.forEach(sum -> k.store(pointers.get(first), row, 0, sum));
            }
        });
        List<List<String>> loops = innermostLoops(target.machineCode(k.build()));
        // Eight loads, eight multiply-adds, and add, compare and jump.
        assertThat(loops)
                .hasSize(5)
                .allSatisfy(loop -> assertThat(loop).hasSize(19).noneMatch(line -> line.contains("rsp")));
    }

    @ParameterizedTest
    @MethodSource("targets")
    void tileProductsNeverTouchTheStackInTheirLoops(X86Target target) throws IOException {
        assertThat(innermostLoops(widestTile(target, Operator.MULTIPLY, FLOAT32)))
                .hasSize(2 * target.tile(FLOAT32, 1000).rows())
                .allSatisfy(loop -> assertThat(loop).noneMatch(line -> line.contains("rsp")));
    }

    /** This holds the code for VNNI to code that runs, on a processor without it too. */
    @ParameterizedTest
    @EnumSource
    void withVnniATileOfBytesIsATileOfFloatsWithAnotherMultiplyAdd(InstructionSet set) throws IOException {
        X86Target target = new X86Target(set, Integer.MAX_VALUE, true);
        List<String> expected = Objdump.disassemble(widestTile(target, Operator.MULTIPLY, FLOAT32), folder).stream()
                .map(line -> line.text().replace("vfmadd231ps", "vpdpbusd"))
                .toList();
        for (DotProduct multiply : DotProduct.values()) {
            assertThat(Objdump.disassemble(widestTile(target, multiply, INT32), folder))
                    .map(line -> line.text().replace("{vex} ", ""))
                    .isEqualTo(expected);
        }
    }

    /** This holds the code for AVX-512 without VNNI to that for AVX2, which runs wherever either does. */
    @Test
    void aGradedTileOfBytesHasTheSameArithmeticAtEitherWidth() throws IOException {
        List<List<String>> arithmetic = new ArrayList<>();
        for (InstructionSet set : InstructionSet.values()) {
            X86Target target = new X86Target(set, Integer.MAX_VALUE, false);
            int lanes = target.vectorBytes() / Integer.BYTES;
            for (int vectors = 1; vectors <= 4; vectors++) {
                assertThat(Objdump.disassemble(gradedTile(target, target.tile(INT32, (long) vectors * lanes)), folder))
                        .anyMatch(line -> line.text().startsWith("vpaddw"));
            }
            // Only AVX-512 has a register left for the ones.
            arithmetic.add(Objdump.disassemble(gradedTile(target, new TileShape(4, 2, lanes)), folder).stream()
                    .map(line -> line.text().replace("zmm", "ymm"))
                    .filter(text -> text.matches("vp(madd|add|sr).*"))
                    .map(text -> text.replaceAll("ymm16|YMMWORD PTR \\[rip.*", "ones")
                            .replaceAll("(vpmaddubsw +(ymm\\d+)),\\2,", "$1,ones,"))
                    .toList());
        }
        assertThat(arithmetic.getLast()).isNotEmpty().isEqualTo(arithmetic.getFirst());
    }

    private static byte[] gradedTile(X86Target target, TileShape shape) {
        HandKernel k = new HandKernel();
        Pointer data = k.locate(0, INT32);
        Value no = k.constant(DataType.BOOL, 1, 0);
        k.add(new Statement.TileProduct(
                DotProduct.BYTES,
                shape,
                k.size(0),
                k.size(1),
                data,
                k.size(2),
                k.index(1),
                data,
                data,
                k.size(4),
                no,
                data,
                k.size(5),
                k.locate(1, DataType.UINT8)));
        return target.machineCode(k.build());
    }

    private static byte[] widestTile(X86Target target, Operation multiply, DataType type) {
        HandKernel k = new HandKernel();
        TileShape shape = target.tile(type, 1000);
        Pointer data = k.locate(0, type);
        Value no = k.constant(DataType.BOOL, 1, 0);
        k.add(new Statement.TileProduct(
                multiply, shape, k.size(0), k.size(1), data, k.size(2), k.size(3), data, data, k.size(4), no, data,
                k.size(5)));
        return target.machineCode(k.build());
    }

    /** The instructions from the target of a conditional jump back to that jump, where no other lies between. */
    private List<List<String>> innermostLoops(byte[] code) throws IOException {
        List<Objdump.Line> lines = Objdump.disassemble(code, folder);
        List<List<String>> loops = new ArrayList<>();
        int previousEnd = -1;
        for (Objdump.Line jump : lines) {
            int head = jump.text().matches("j(l|ge) .*")
                    ? Integer.decode(jump.text().replaceAll(".* ", ""))
                    : code.length;
            if (head < jump.offset() && head > previousEnd) {
                loops.add(lines.stream()
                        .filter(line -> line.offset() >= head && line.offset() <= jump.offset())
                        .map(Objdump.Line::text)
                        .toList());
                previousEnd = jump.offset();
            }
        }
        return loops;
    }
}
