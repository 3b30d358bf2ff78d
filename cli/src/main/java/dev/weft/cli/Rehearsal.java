package dev.weft.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import dev.weft.tensor.TensorFiles;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.Writer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/**
 * The launcher's training run for the JDK's AOT cache. It runs the usual commands on small models, so that the cache holds
 * their classes, linked lambdas and method profiles.
 */
final class Rehearsal {
    private static final String SOURCE = """
            def layer(float(B, K) X, float(U, K) W, float(U) bias) -> (Y) {
                Y(b, u) +=! X(b, k) * W(u, k)
                Y(b, u) = fmax(Y(b, u) + bias(u), 0)
            }
            """;

    private Rehearsal() {}

    /** The argument is a folder to write in. */
    static void main(String[] arguments) throws IOException {
        System.exit(run(Path.of(arguments[0]), new PrintWriter(System.err, true, UTF_8)));
    }

    /** Returns the exit status of the first command that fails, or 0. */
    static int run(Path folder, PrintWriter err) throws IOException {
        String model =
                Files.write(folder.resolve("sample.onnx"), SampleModel.bytes()).toString();
        String source = Files.writeString(folder.resolve("sample.tc"), SOURCE).toString();
        String saved = folder.resolve("sample.weft").toString();
        String outputs = folder.resolve("outputs.npz").toString();
        Path input = folder.resolve("x.npy");
        TensorFiles.write(input, Tensor.zeros(DataType.FLOAT32, 1, 3, 64, 64));
        String image = "--input=x=" + input;
        for (List<String> command : List.of(
                List.of("run", model, image),
                List.of("compile", model, "-o", saved),
                List.of("run", saved, image, "--out", outputs),
                List.of("profile", model, image),
                List.of("inspect", model),
                List.of("run", source, "--input=X=[[1,2]]", "--input=W=[[3,4]]", "--input=bias=[5]"),
                List.of("--help"))) {
            int status =
                    Terminal.run(new Main(), new PrintWriter(Writer.nullWriter()), err, command.toArray(String[]::new));
            if (status != 0) {
                return status;
            }
        }
        return 0;
    }
}
