package dev.weft.system.service;

import dev.weft.Model;
import dev.weft.Options;
import dev.weft.Weft;
import dev.weft.WeftException;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import java.util.Map;

/** A child that asks for more than its models' limits, often enough that bytes which stayed counted would use them up. */
public final class Cap {
    private Cap() {}

    public static void main(String[] arguments) {
        for (int count : new int[] {1, 3}) {
            try (Model model =
                    Weft.load(Models.layers(count), Options.defaults().withMemoryLimit(4 << 20))) {
                Map<String, Tensor> large =
                        Map.of("x", Tensor.zeros(DataType.FLOAT32, count == 1 ? 8192 : 2048, Models.WIDTH));
                for (int attempt = 0; attempt < 10; attempt++) {
                    try {
                        throw new AssertionError("not refused: " + model.run(large));
                    } catch (WeftException refused) {
                        System.out.println(count + " layers=" + refused.getMessage());
                    }
                    Models.checkLayers(model, count, 256);
                }
            }
        }
    }
}
