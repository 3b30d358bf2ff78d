package dev.weft.system.service;

import dev.weft.Model;
import dev.weft.Options;
import dev.weft.Weft;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;

/** A child that drops gigabytes of outputs, makes next to no other garbage and never asks for a collection. */
public final class Churn {
    private static final long BYTES_PER_SIZE = 1L << 30;

    private Churn() {}

    /** Takes a target. */
    public static void main(String[] arguments) throws IOException {
        Onnx graph = new Onnx();
        graph.output("y", graph.node("Neg", graph.input("x", DataType.FLOAT32, "n")));
        try (Model model = Weft.load(graph.model(), Options.defaults().withTarget(arguments[0]))) {
            // Just below, and well above, the size from which machine code has memory of its own for results.
            for (long bytes : new long[] {60 << 10, 4 << 20}) {
                Map<String, Tensor> inputs = Map.of("x", Tensor.zeros(DataType.FLOAT32, bytes / Float.BYTES));
                for (long dropped = 0; dropped < BYTES_PER_SIZE; dropped += bytes) {
                    model.run(inputs);
                }
            }
        }
        for (String line : Files.readAllLines(Path.of("/proc/self/status"))) {
            if (line.startsWith("VmHWM:")) {
                System.out.println("peak MiB=" + Long.parseLong(line.replaceAll("\\D", "")) / 1024);
            }
        }
    }
}
