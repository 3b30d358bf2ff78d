package dev.weft;

import dev.weft.format.Container;
import dev.weft.graph.GraphSource;
import dev.weft.onnx.OnnxSource;
import dev.weft.runtime.Engine;
import dev.weft.runtime.SavedSource;
import dev.weft.runtime.Targets;
import dev.weft.target.Target;
import dev.weft.tc.TcSource;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;

/** The entry point. */
public final class Weft {
    /** A thousand times any program seen, and small enough that a mistaken file is refused at once. */
    private static final long MAXIMUM_SOURCE_BYTES = 16 << 20;

    private Weft() {}

    /** Loads with {@link Options#defaults}. */
    public static Model load(Path file) {
        return load(file, Options.defaults());
    }

    /**
     * Loads and compiles a model: Tensor Comprehensions if the name ends in {@code .tc}, a saved executable if it ends in {@code .weft} or the file starts as one, otherwise ONNX.
     *
     * @throws WeftException if the file cannot be read, is malformed or uses what Weft does not support
     */
    public static Model load(Path file, Options options) {
        long start = System.nanoTime();
        Engine engine = new Engine(options.target(), options.threads());
        GraphSource source = null;
        try {
            source = open(file, options);
            engine.timeline().add("read", start);
            Model model = new Model(source, engine);
            // A model that waits for its inputs has not needed the target yet, but an unusable one fails the load.
            engine.target();
            engine.timeline().add("load", start);
            return model;
        } catch (RuntimeException | Error failure) {
            engine.close();
            if (source != null) {
                source.close();
            }
            throw failure;
        }
    }

    private static GraphSource open(Path file, Options options) {
        if (!Files.isRegularFile(file)) {
            throw new WeftException(file + (Files.exists(file) ? ": not a regular file" : ": no such file"));
        }
        String name = file.toString().toLowerCase(Locale.ROOT);
        if (!name.endsWith(".tc")) {
            if (options.function() != null) {
                throw new WeftException(file + ": only a .tc file has functions to choose from");
            }
            return name.endsWith(".weft") || Container.hasMagic(file) ? new SavedSource(file) : OnnxSource.open(file);
        }
        try {
            if (Files.size(file) > MAXIMUM_SOURCE_BYTES) {
                throw new WeftException(
                        file + ": a source file may have " + (MAXIMUM_SOURCE_BYTES >> 20) + " MiB at most");
            }
            // Bytes that are not UTF-8 are harmless in a comment, and anywhere else the lexer names their place.
            String text = new String(Files.readAllBytes(file), StandardCharsets.UTF_8);
            return TcSource.parse(file.toString(), text, options.function());
        } catch (IOException failure) {
            throw new WeftException(file + ": cannot be read: " + failure, failure);
        }
    }

    /** Every target, best first, with whether and why it can run here. */
    public static List<Device> devices() {
        String chosen = Targets.choose(Targets.AUTO).name();
        List<Device> devices = new ArrayList<>();
        for (String name : Targets.NAMES) {
            Target target = Targets.named(name);
            String obstacle = target.obstacle();
            devices.add(new Device(
                    name, obstacle == null, name.equals(chosen), obstacle == null ? target.description() : obstacle));
        }
        return List.copyOf(devices);
    }
}
