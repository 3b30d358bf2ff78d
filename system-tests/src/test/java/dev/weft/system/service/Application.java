package dev.weft.system.service;

import dev.weft.Model;
import dev.weft.Options;
import dev.weft.Weft;
import dev.weft.profile.Report;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;

/** A child that is packed as a user's service would be. It runs a model of each format from its resources. */
public final class Application {
    static final int LAYERS = 2;

    private Application() {}

    /** The arguments are folders in which it must be unable to write. */
    public static void main(String[] arguments) {
        for (String folder : arguments) {
            try {
                throw new AssertionError("could write " + Files.createTempFile(Path.of(folder), "probe", ""));
            } catch (IOException expected) {
                System.out.println("read-only=" + folder);
            }
        }
        System.out.println("target=" + serve(() -> {}, Boolean.getBoolean("profile")));
        System.out.println("module=" + Weft.class.getModule().getName());
        System.out.println("modules="
                + ModuleLayer.boot().modules().stream()
                        .map(Module::getName)
                        .sorted()
                        .toList());
    }

    /** Gives the target's name. The callback comes while models are open. */
    public static String serve(Runnable meanwhile) {
        return serve(meanwhile, true);
    }

    /** A profile measures the machine, which takes a moment. */
    private static String serve(Runnable meanwhile, boolean profiles) {
        ClassLoader own = Application.class.getClassLoader();
        Options options = Options.defaults().withTimeout(Duration.ofMinutes(2));
        try (Model layers = Weft.loadResource("models/layers.onnx");
                Model saved = Weft.loadResource(own, "models/layers.weft", options);
                Model loop = Weft.loadResource(own, "models/loop.weft", options);
                Model squares = Weft.loadResource(own, "models/squares.tc", options.withTarget("jvm"))) {
            // Outputs of each kind of memory, and enough rows for the workers.
            for (int rows : List.of(0, 3, 100)) {
                Models.checkLayers(layers, LAYERS, rows);
            }
            meanwhile.run();
            Models.checkLayers(saved, LAYERS, 100);
            Models.checkLoop(loop, 5);
            Models.checkSquares(squares, 100);
            if (profiles) {
                Report report = squares.profile(Map.of("x", Tensor.zeros(DataType.FLOAT32, 100)));
                Report.fromJson(report.asJson());
            }
            return layers.target();
        }
    }
}
