package dev.weft.onnx;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.Model;
import dev.weft.Options;
import dev.weft.Weft;
import dev.weft.graph.Atom;
import dev.weft.graph.Graph;
import dev.weft.graph.GraphSource.Pinning;
import dev.weft.graph.Node;
import dev.weft.runtime.Engine;
import dev.weft.runtime.GuardedTarget;
import dev.weft.runtime.Program;
import dev.weft.runtime.RandomHints;
import dev.weft.runtime.Targets;
import dev.weft.schedule.ScheduleHints;
import dev.weft.target.Target;
import dev.weft.target.jvm.JvmTarget;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Networks with constant weights, which take the layout pass and the templates for windows, between guard pages and
 * against ONNX Runtime. The jvm target, which is slow until it is warm, joins with {@code -Dweft.shared}.
 */
class ConvolutionScheduleTest {
    private static final boolean THOROUGH = System.getProperty("weft.shared") != null;

    /** Values of b, n and m: on both sides of a square, a group of pixels and a block of rows, and an empty batch. */
    private static final long[][] SIZES = {{1, 4, 5}, {2, 7, 6}, {1, 9, 23}, {0, 5, 5}};

    /** As in {@code {4,3,1,1}}: random weights of that shape. */
    private static final Pattern WEIGHTS = Pattern.compile("\\{([0-9,]+)}");

    @TempDir
    Path folder;

    /** The count of kernels shows that no layout is converted and no epilogue left over. A global pool takes two. */
    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "5 | a=Conv x {19,3,3,3} {19} pads=[1,1,1,1]; c=Conv a {35,19,3,3} {35} pads=[1,0,2,1]; d=Relu c;"
                        + " y=GlobalMaxPool d; z=Conv y {2,35,1,1}",
                "3 | a=Conv x {40,3,7,7} strides=[2,2] pads=[3,3,3,3]; c=Conv a {40,1,5,5} {40} group=40 pads=[2,2,2,2];"
                        + " d=Add a c; e=MaxPool d kernel_shape=[3,3] strides=[2,2] pads=[1,1,1,1]; y=Relu e",
                "5 | a=Conv x {130,3,2,2}; c=Conv a {70,130,3,3} strides=[2,2] pads=[1,1,1,1];"
                        + " y=Conv c {9,70,1,1} strides=[2,2]; z=GlobalMaxPool y",
                "5 | a=Conv x {12,3,1,3}; c=Conv a {18,4,3,3} {18} group=3 dilations=[2,2] pads=[2,2,2,2];"
                        + " s=Sigmoid c; d=Mul c s; e=Conv d {5,18,1,1}; y=GlobalMaxPool e",
                "5 | a=Conv x {20,3,3,3}; c=ConvTranspose a {20,17,4,4} {17} strides=[2,2] pads=[1,1,1,1]; d=Relu c;"
                        + " e=Conv d {4,17,2,1}; y=GlobalMaxPool e",
                // Three templates write their pieces in place, beside two that are copied.
                "4 | a=Conv x {17,3,3,3}; c=Conv a {35,17,3,3} pads=[1,1,1,1]; d=Relu c; e=Conv a {5,17,1,1} {5};"
                        + " f=Conv a {40,17,1,3} pads=[0,1,0,1]; h=Concat d a e a f axis=1; i=Conv h {3,114,1,1};"
                        + " j=Mul i i; y=ReduceMax j axes=[2]",
                "6 | a=Conv x {8,3,3,3}; c=Conv a {8,1,9,9} group=8 pads=[4,4,4,4]; d=Concat a c axis=1;"
                        + " e=Conv d {3,16,2,2}; y=GlobalMaxPool e",
            })
    void networksAgree(int kernels, String nodes) throws Exception {
        assertThat(compare("x:float32[b,3,n,m]; " + nodes, SIZES)).isEqualTo(kernels);
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                // Squares of 4, squares of 2, and channels in several depth blocks.
                "x:float32[b,14,13,16]; a=Transpose x perm=[0,3,1,2]; y=Conv a {150,16,3,3} pads=[1,1,1,1]",
                "x:float32[b,9,9,24]; a=Transpose x perm=[0,3,1,2]; y=Conv a {16,24,3,3}",
                "x:float32[b,m,400]; a=Transpose x perm=[0,2,1]; y=Conv a {20,400,3} pads=[2,0]",
                // A group in each lane, with and without a copy of the data.
                "x:float32[b,36,5,m]; a=Conv x {27,4,3,3} {27} group=9 pads=[1,1,1,1]; c=Relu a; y=Conv c {5,27,1,1}",
                "x:float32[b,27,5,m]; y=Conv x {9,3,3,3} group=9 pads=[1,1,1,1]",
                "x:float32[b,10,5,m]; y=Conv x {20,1,3,2} {20} group=10 pads=[1,1,1,1] strides=[1,2]",
                "x:float32[b,9,3,m]; y=ConvTranspose x {9,1,4,4} group=9 strides=[2,2] pads=[1,1,1,1]",
                // No channels to fill a vector: along the line, and one pixel at a time.
                "x:float32[b,3,6,45]; y=Conv x {3,1,5,5} group=3 pads=[2,2,2,2]",
                "x:float32[b,2,6,m]; a=Conv x {9,2,1,1}; y=Conv a {1,9,3,3} {1} pads=[1,1,1,1]",
                // Pools: of an input that is copied with its channels last, and one axis at a time.
                "x:float32[b,9,6,m]; y=MaxPool x kernel_shape=[3,3] strides=[2,2] pads=[1,1,1,1]",
                "x:float32[b,9,6,m]; a=MaxPool x kernel_shape=[5,7] pads=[2,3,2,3];"
                        + " y=AveragePool a kernel_shape=[7,5] pads=[3,1,3,3]",
                // Zeros that a convolution reads as its own padding.
                "x:float32[b,16,9,m]; a=Pad x [0,0,1,0,0,0,2,2]; y=Conv a {16,16,3,3} pads=[1,0,0,0]",
                "x:float32[b,8,9,m]; a=Pad x [0,1,0,-1,0,0,1,3]; y=Conv a {9,1,3,3} group=9 strides=[2,2]",
                // Short lines that are written out with their borders, and an epilogue that runs on stored sums.
                "x:float32[b,20,m,13]; a=Conv x {20,1,7,7} {20} group=20 pads=[3,3,3,3]; s=Sigmoid a; c=Mul a s;"
                        + " d=Conv c {16,10,3,3} group=2 pads=[1,4,1,0] strides=[1,2]; t=Tanh d; y=Conv t {3,16,1,1}",
                // Squeeze and excite.
                "x:float32[b,2,5,m]; a=Conv x {12,2,1,1}; g=GlobalAveragePool a; c=Conv g {12,12,1,1}; y=Mul a c",
                // A line longer than a tile.
                "x:float32[b,1,1100]; a=Conv x {16,1,4}; y=Conv a {16,1,3} group=16 dilations=[3] pads=[3,3]",
                // A channel shuffle, depth to space, and a flattening that needs the order of the model.
                "x:float32[b,2,5,6]; a=Conv x {12,2,2,2}; c=Reshape a [-1,3,4,4,5]; d=Transpose c perm=[0,2,1,3,4];"
                        + " e=Reshape d [-1,3,2,2,4,5]; f=Transpose e perm=[0,1,4,2,5,3]; g=Reshape f [-1,3,8,10];"
                        + " h=Conv g {5,3,3,3}; i=Relu h; y=Reshape i [-1,240]",
            })
    void otherShapesAgree(String text) throws Exception {
        compare(text, new long[][] {{1, 1, 3}, {2, 1, 15}});
    }

    /** One kernel takes bands of lines through all the layers. Tall images have bands that follow each other. */
    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "a=Conv x {24,3,1,1} {24}; c=Relu a; d=Conv c {24,1,3,3} group=24 pads=[1,1,1,1]; e=Conv d {3,24,1,1}; y=Add x e",
                "a=Conv x {20,3,3,3} pads=[1,1,1,1] strides=[2,2]; c=Conv a {20,1,5,5} group=20 pads=[2,2,2,2] strides=[2,2];"
                        + " y=Conv c {18,20,1,1}",
                "a=Conv x {9,3,1,1}; y=Conv a {9,1,3,3} group=9 dilations=[3,1] pads=[0,1,6,1]",
                "a=Conv x {16,3,2,2} pads=[1,1,0,0]; y=MaxPool a kernel_shape=[3,3] strides=[3,1] pads=[2,1,2,1]",
            })
    void chainsOfLinesAgree(String nodes) throws Exception {
        long[][] sizes = {{1, 1, 1}, {2, 37, 6}, {1, 70, 13}, {0, 5, 5}};
        assertThat(compare("x:float32[b,3,n,m]; " + nodes + "; z=Flatten y", sizes))
                .isEqualTo(2);
    }

    @Test
    void savedLinesAndPiecesGiveTheSameBitsOnMoreThreads() throws Exception {
        Path file = withWeights("x:float32[b,3,n,m]; a=Conv x {48,3,1,1}; c=Conv a {48,1,3,3} group=48 pads=[1,1,1,1];"
                        + " d=Conv c {16,48,1,1}; e=Conv d {20,16,3,3} pads=[1,1,1,1]; f=Conv d {9,16,1,1};"
                        + " g=Concat e d f axis=1; y=Conv g {2,45,1,1}")
                .write(folder);
        Map<String, Tensor> inputs = Map.of("x", Runs.random(new Random(1), DataType.FLOAT32, 2, 3, 90, 41));
        Path saved = folder.resolve("chain.weft");
        try (Model model = Weft.load(file, Options.defaults().withThreads(1))) {
            assertThat(model.describe("fused", inputs))
                    .satisfies(text -> assertThat(text.lines().filter(line -> line.startsWith("  local")))
                            .hasSize(4));
            model.executable().saveToFile(saved);
            try (Model again = Weft.load(saved, Options.defaults().withThreads(3))) {
                for (int run = 0; run < 5; run++) {
                    assertThat(again.run(inputs).get("y").toFloatArray())
                            .isEqualTo(model.run(inputs).get("y").toFloatArray());
                }
            }
        }
    }

    static IntStream seeds() {
        return IntStream.range(0, THOROUGH ? Integer.getInteger("weft.seeds", 16) : 4);
    }

    @ParameterizedTest
    @MethodSource("seeds")
    void randomNetworksAgree(int seed) throws Exception {
        Random random = new Random(seed * 0x9E3779B97F4A7C15L);
        int rank = random.nextInt(5) == 0 ? 1 + 2 * random.nextInt(2) : 2;
        int channels = random.nextInt(1, 5);
        String extents =
                List.of("m", random.nextBoolean() ? "n,m" : "11,14", "n,4,m").get(rank - 1);
        StringBuilder text = new StringBuilder("t0:float32[b," + channels + "," + extents + "]");
        for (int layer = 0; layer < 4; layer++) {
            int kind = layer == 0 ? 0 : random.nextInt(7);
            int[] kernel =
                    random.ints(rank, kind == 1 ? 3 : 1, kind == 1 ? 4 : 6).toArray();
            int[] strides = random.ints(rank, 1, kind == 1 ? 2 : 3).toArray();
            // Padding of at least the kernel less one, so that a window always fits.
            int[] pads = new int[2 * rank];
            for (int axis = 0; axis < rank; axis++) {
                pads[axis] = random.nextInt(kernel[axis]);
                pads[rank + axis] = kernel[axis] - 1 - pads[axis];
            }
            int groups = kind == 2 ? channels : (kind == 3 || kind == 4) && channels % 2 == 0 ? 2 : 1;
            int filters = groups * (kind == 2 ? 1 : random.nextInt(1, 50));
            String taps = list(kernel).substring(1).replace("]", "}");
            String operation = switch (kind) {
                case 4 -> "ConvTranspose t%d {%d,%d,%s".formatted(layer, channels, filters / groups, taps);
                case 5, 6 -> (kind == 5 ? "MaxPool t" : "AveragePool t") + layer + " kernel_shape=" + list(kernel);
                default -> "Conv t%d {%d,%d,%s".formatted(layer, filters, channels / groups, taps);
            };
            text.append("; u%d=%s".formatted(layer, operation))
                    .append(kind < 5 ? " {%d} group=%d".formatted(filters, groups) : "")
                    .append(" strides=%s pads=%s".formatted(list(strides), list(pads)))
                    .append("; t%d=LeakyRelu u%d".formatted(layer + 1, layer));
            channels = kind < 5 ? filters : channels;
        }
        compare(text.toString(), new long[][] {{1, 1, 1}, {2, 3, random.nextInt(2, 9)}, {1, 6, random.nextInt(9, 30)}});
    }

    private static String list(int[] values) {
        return Arrays.toString(values).replace(" ", "");
    }

    @Test
    void resultsAreTheSameBitsForAnyNumberOfThreads() throws Exception {
        ModelText model = withWeights("x:float32[b,3,n,m]; a=Conv x {32,3,3,3}; c=Conv a {32,32,3,3} pads=[1,1,1,1];"
                + " y=Conv c {32,1,3,3} group=32");
        try (OnnxSource source = OnnxSource.open(model.write(folder))) {
            Graph graph = source.build(Pinning.NONE);
            List<Tensor> inputs = inputs(graph, new long[] {2, 40, 51});
            List<float[]> results = new ArrayList<>();
            for (int threads : new int[] {1, 3}) {
                try (Engine engine = new Engine(Targets.AUTO, threads)) {
                    Program program = engine.compile(graph, ScheduleHints.DEFAULT);
                    results.add(program.run(inputs).getFirst().toFloatArray());
                }
            }
            assertThat(results.getLast()).isEqualTo(results.getFirst());
        }
    }

    /** Gives the number of kernels. */
    private int compare(String text, long[][] allSizes) throws Exception {
        ModelText model = withWeights(text);
        List<Target> targets = new ArrayList<>(Targets.usable());
        targets.add(new JvmTarget(false));
        int kernels = 0;
        try (OnnxSource source = OnnxSource.open(model.write(folder))) {
            Graph graph = source.build(Pinning.NONE);
            List<List<Tensor>> expected = new ArrayList<>();
            for (long[] sizes : allSizes) {
                expected.add(sizes[0] == 0 ? List.of() : Runs.reference(model.bytes(), inputs(graph, sizes)));
            }
            for (Target target : targets) {
                if (target.callsJava() && !THOROUGH && kernels > 0) {
                    continue;
                }
                try (Engine engine = new Engine(new GuardedTarget(target), 1)) {
                    Program program = engine.compile(graph, ScheduleHints.DEFAULT);
                    kernels = program.listing().kernels().size();
                    for (int run = 0; run < allSizes.length; run++) {
                        List<Tensor> actual = program.run(inputs(graph, allSizes[run]));
                        if (allSizes[run][0] == 0) {
                            assertThat(actual.getFirst().elementCount()).isZero();
                        } else {
                            String what = text + " at " + Arrays.toString(allSizes[run]) + " on " + target.name();
                            Runs.assertClose(what, actual, expected.get(run), 1e-4);
                        }
                    }
                    for (int draw = 0; !target.callsJava() && draw < Integer.getInteger("weft.draws", 1); draw++) {
                        ScheduleHints hints = RandomHints.of(text.hashCode() + (long) draw);
                        List<Tensor> actual = engine.compile(graph, hints).run(inputs(graph, allSizes[1]));
                        Runs.assertClose(text + " with " + hints, actual, expected.get(1), 1e-4);
                    }
                }
            }
        }
        return kernels;
    }

    private static List<Tensor> inputs(Graph graph, long[] sizes) {
        Node input = graph.inputs().getFirst();
        long[] shape = input.shape().stream()
                .mapToLong(size -> size.evaluate(atom -> sizes["bnm".indexOf(((Atom.Symbol) atom).name())]))
                .toArray();
        return List.of(Runs.random(new Random(1), DataType.FLOAT32, shape));
    }

    /** Scaled so that every layer keeps its values near 1. */
    private static ModelText withWeights(String text) {
        Random random = new Random(2);
        List<Tensor> weights = new ArrayList<>();
        Matcher matcher = WEIGHTS.matcher(text);
        ModelText model = new ModelText(13, matcher.replaceAll(match -> {
            long[] shape = Arrays.stream(match.group(1).split(",", -1))
                    .mapToLong(Long::parseLong)
                    .toArray();
            float[] values = Runs.random(random, DataType.FLOAT32, shape).toFloatArray();
            for (int position = 0; position < values.length; position++) {
                values[position] /= (float) Math.sqrt((double) values.length / shape[0]);
            }
            weights.add(Tensor.of(values, shape));
            return "w" + weights.size();
        }));
        for (int position = 0; position < weights.size(); position++) {
            model = model.with("w" + (position + 1), weights.get(position));
        }
        return model;
    }
}
