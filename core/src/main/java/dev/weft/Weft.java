package dev.weft;

import dev.weft.graph.GraphSource;
import dev.weft.runtime.Engine;
import dev.weft.runtime.Targets;
import dev.weft.target.Target;
import java.io.ByteArrayInputStream;
import java.io.InputStream;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;

/** The entry point. */
public final class Weft {
    private Weft() {}

    /** Loads with {@link Options#defaults}. */
    public static Model load(Path file) {
        return load(file, Options.defaults());
    }

    /**
     * Loads and compiles a model: Tensor Comprehensions if the name ends in {@code .tc}, a saved executable if it ends in
     * {@code .weft} or the file starts as one, otherwise ONNX.
     *
     * @throws WeftException if the file cannot be read, is malformed, passes a limit or uses what Weft does not support
     */
    public static Model load(Path file, Options options) {
        return load(options, engine -> Sources.file(file, options, engine));
    }

    /** Loads with {@link Options#defaults}. */
    public static Model load(byte[] bytes) {
        return load(bytes, Options.defaults());
    }

    /** As {@link #load(InputStream, Options)}. The array is not used after this returns. */
    public static Model load(byte[] bytes, Options options) {
        return load(new ByteArrayInputStream(bytes), options);
    }

    /** Loads with {@link Options#defaults}. */
    public static Model load(InputStream in) {
        return load(in, Options.defaults());
    }

    /**
     * Loads an ONNX model or a saved executable, and leaves the stream open. The model keeps a copy of the bytes off the
     * heap. One with external data is refused, since a stream has no folder.
     */
    public static Model load(InputStream in, Options options) {
        return load(options, engine -> Sources.stream("model", in, options, engine));
    }

    /** Loads through the thread's context class loader, with {@link Options#defaults}. */
    public static Model loadResource(String name) {
        ClassLoader loader = Thread.currentThread().getContextClassLoader();
        return loadResource(loader != null ? loader : ClassLoader.getSystemClassLoader(), name, Options.defaults());
    }

    /**
     * Loads a resource such as {@code models/encoder.onnx}, in any format that {@link #load(Path, Options)} takes.
     * External data is looked for beside it. What lies in a jar is copied to memory off the heap.
     */
    public static Model loadResource(ClassLoader loader, String name, Options options) {
        return load(options, engine -> Sources.resource(loader, name, options, engine));
    }

    private static Model load(Options options, Function<Engine, GraphSource> opener) {
        long start = System.nanoTime();
        Engine engine = new Engine(options.target(), options.threads(), options.memoryLimit(), options.tf32());
        GraphSource source = null;
        try {
            engine.tuned().open(options.cache());
            source = opener.apply(engine);
            engine.timeline().add("read", start);
            Model model = new Model(Sources.withGradients(source, options), engine, options.timeout());
            // A model that waits for its inputs has not needed the target yet, but an unusable one fails the load.
            engine.target();
            engine.timeline().add("load", start);
            return model;
        } catch (RuntimeException | Error failure) {
            engine.close();
            if (source != null) {
                source.close();
            }
            // The reader's estimate refuses most such models first, but it cannot know what else the heap holds.
            if (failure instanceof OutOfMemoryError) {
                throw new WeftException("the model is beyond the limit that the heap sets; raise -Xmx", failure);
            }
            throw failure;
        }
    }

    /** Every target, those of processors best first and then those of GPUs, with whether and why it can run here. */
    public static List<Device> devices() {
        String chosen = Targets.choose(Targets.AUTO).name();
        List<Device> devices = new ArrayList<>();
        for (String name : Targets.NAMES) {
            Target target = Targets.named(name);
            String obstacle = target.obstacle();
            devices.add(new Device(
                    name, obstacle == null, name.equals(chosen), obstacle == null ? target.description() : obstacle));
        }
        for (String name : Targets.GPUS) {
            String untried = name.equals("cuda") ? ". The CUDA path has been compiled but never run on a card" : "";
            try {
                devices.add(new Device(name, true, false, Targets.describeGpu(name) + untried));
            } catch (WeftException missing) {
                devices.add(new Device(name, false, false, missing.getMessage() + untried));
            }
        }
        return List.copyOf(devices);
    }
}
