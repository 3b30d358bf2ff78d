package dev.weft.bench;

import dev.weft.WeftException;
import dev.weft.tensor.Tensor;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/**
 * A def of the examples at one setting of the Tensor Comprehensions paper.
 *
 * @param inputs each is a shape of floats as in {@code 4x8}, a shape of keys with their bound as in {@code 4x8<100},
 *     or an int32 as in {@code =3}
 * @param large whether the quick race leaves it out
 */
record BenchmarkKernel(String name, String setting, List<String> inputs, boolean large) {
    static final List<String> SOURCES = List.of("products", "convolution", "lookup", "mlp", "normalization", "wavenet");

    /** The settings of these defs, or of all if none is named. */
    static List<BenchmarkKernel> named(List<String> names, boolean quick) {
        List<String> known =
                all().stream().map(BenchmarkKernel::name).distinct().toList();
        if (!known.containsAll(names)) {
            throw new WeftException("the benchmark kernels are " + known + ", not " + names);
        }
        return all().stream()
                .filter(kernel -> (names.isEmpty() || names.contains(kernel.name)) && !(quick && kernel.large))
                .toList();
    }

    /** The def of {@link ProductRace}, which PyTorch hands to cuBLAS. */
    static BenchmarkKernel product(int size) {
        return of("product", Integer.toString(size), "NxN NxN".replace("N", Integer.toString(size)));
    }

    /** Tables of 10^7 rows and the largest Kronecker product need gigabytes, and are left out. */
    private static List<BenchmarkKernel> all() {
        List<BenchmarkKernel> all = new ArrayList<>();
        all.add(of("tmm", "128,256,32", "128x32 256x32"));
        all.add(of("tmm", "128,1024,1024", "128x1024 1024x1024"));
        all.add(of("tmm", "128,16384,4096", "128x4096 16384x4096").asLarge());
        all.add(of("tbmm", "500,26,72,26", "500x26x72 500x72x26"));
        all.add(of("convolution", "4,56", "32x4x56x56 4x4x3x3 4"));
        for (int channels = 4; channels <= 32; channels *= 2) {
            String shapes =
                    "32x32xCxHxH 32xCxCx3x3 32xC".replace("C", "" + channels).replace("H", "" + 224 / channels);
            all.add(of("group_convolution", channels + "," + 224 / channels, shapes));
        }
        all.add(of("lut1", "100000", "100000x64 128x50<100000"));
        all.add(of("lut2", "100000", "100000x64 128x50<100000 100000x64 128x50<100000"));
        all.add(of("c3", "128,1000,1024", "128x1000 1024x1000"));
        all.add(of("mlp1", "128,2000,128", "128x2000 2000x128 128"));
        all.add(of("mlp3", "128,128,64,32,2", "128x128 64x128 64 32x64 32 2x32 2"));
        for (String n : List.of("32", "64")) {
            Stream.of(
                            of("kronecker", n, "256xNxNxN 16xN 16xN 16xN".replace("N", n)),
                            of("kronecker_step2", n, "256xNxNxN 16xN".replace("N", n)),
                            of("kronecker_step1", n, "256xNxNx16 16xN".replace("N", n)),
                            of("kronecker_step0", n, "256xNx16x16 16xN".replace("N", n)))
                    .forEach(kernel -> all.add(n.equals("32") ? kernel : kernel.asLarge()));
        }
        for (String rows : List.of("128x2304", "1024x36864")) {
            for (String name : List.of("row_sum", "row_mean", "row_sum_of_squares", "row_variance", "moments")) {
                String means = name.equals("row_variance") ? " " + rows.substring(0, rows.indexOf('x')) : "";
                BenchmarkKernel kernel = of(name, rows.replace('x', ','), rows + means);
                all.add(rows.startsWith("128") ? kernel : kernel.asLarge());
            }
        }
        all.add(of("group_norm", "4,12", "4x32x16x12x12 32x16 32x16"));
        all.add(of("group_norm", "32,48", "32x32x16x48x48 32x16 32x16").asLarge());
        for (String dilation : List.of("1", "32")) {
            all.add(of("wavenet", dilation, "1x32x4000 =" + dilation + " 32x32x2 32 32x32x2 32 32x32 32 256x32 256"));
        }
        return all;
    }

    private static BenchmarkKernel of(String name, String setting, String inputs) {
        return new BenchmarkKernel(name, setting, List.of(inputs.split(" ")), false);
    }

    private BenchmarkKernel asLarge() {
        return new BenchmarkKernel(name, setting, inputs, true);
    }

    List<Tensor> randomInputs() {
        SplittableRandom random = new SplittableRandom(0);
        return inputs.stream().map(input -> tensor(input, random)).toList();
    }

    private static Tensor tensor(String input, SplittableRandom random) {
        if (input.startsWith("=")) {
            return Tensor.scalar(Integer.parseInt(input.substring(1)));
        }
        String[] parts = input.split("<", -1);
        long[] shape = Stream.of(parts[0].split("x")).mapToLong(Long::parseLong).toArray();
        int count = Math.toIntExact(LongStream.of(shape).reduce(1, Math::multiplyExact));
        if (parts.length > 1) {
            return Tensor.of(random.ints(count, 0, Integer.parseInt(parts[1])).toArray(), shape);
        }
        float[] elements = new float[count];
        for (int element = 0; element < count; element++) {
            elements[element] = random.nextFloat() - 0.5f;
        }
        return Tensor.of(elements, shape);
    }
}
