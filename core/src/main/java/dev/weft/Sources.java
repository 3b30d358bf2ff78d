package dev.weft;

import dev.weft.autodiff.GradientSource;
import dev.weft.flow.ProcedureModule;
import dev.weft.format.Container;
import dev.weft.graph.Formula;
import dev.weft.graph.GraphSource;
import dev.weft.io.FileErrors;
import dev.weft.io.HeldBytes;
import dev.weft.onnx.OnnxSource;
import dev.weft.onnx.Support;
import dev.weft.onnx.file.DataResources;
import dev.weft.onnx.file.ExternalFiles;
import dev.weft.onnx.file.ModelFile;
import dev.weft.proto.TensorProto;
import dev.weft.runtime.Engine;
import dev.weft.runtime.SavedSource;
import dev.weft.tc.TcSource;
import dev.weft.vm.Executable;
import java.io.IOException;
import java.io.InputStream;
import java.io.PushbackInputStream;
import java.net.URISyntaxException;
import java.net.URL;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Objects;

/** Tells the formats apart, and hands each to its front end. */
final class Sources {
    /** A thousand times any program seen, and small enough that a mistaken file is refused at once. */
    private static final int MAXIMUM_SOURCE_BYTES = 16 << 20;

    private Sources() {}

    static GraphSource file(Path file, Options options, Engine engine) {
        String name = file.toString();
        FileErrors.requireFile(file);
        if (endsWith(name, ".tc")) {
            try (InputStream in = Files.newInputStream(file)) {
                return comprehensions(name, in, options);
            } catch (IOException failure) {
                throw unreadable(name, failure);
            }
        }
        if (endsWith(name, ".weft") || Container.hasMagic(file)) {
            refuseFunction(name, options);
            refuseOutputs(name, options);
            return saved(name, Executable.loadFromFile(file), engine);
        }
        refuseFunction(name, options);
        return OnnxSource.open(ModelFile.open(file), options.onnx());
    }

    static GraphSource resource(ClassLoader loader, String given, Options options, Engine engine) {
        String name = given.startsWith("/") ? given.substring(1) : given;
        URL address = loader.getResource(name);
        if (address == null) {
            throw new WeftException(name + ": no such resource on the class path"
                    + (Sources.class.getModule().isNamed()
                            ? "; a named module must open the package that it lies in"
                            : ""));
        }
        try {
            // Weights can then stay on the disk.
            if (address.getProtocol().equals("file")) {
                return file(Path.of(address.toURI()), options, engine);
            }
        } catch (URISyntaxException | IllegalArgumentException noPath) {
            // Some loaders do not escape their addresses, which still open as streams.
        }
        try (InputStream in = address.openStream()) {
            return endsWith(name, ".tc")
                    ? comprehensions(name, in, options)
                    : stream(
                            name, in, new DataResources(loader, name, address, options.memoryLimit()), options, engine);
        } catch (IOException failure) {
            throw unreadable(name, failure);
        }
    }

    static GraphSource stream(String name, InputStream in, Options options, Engine engine) {
        // It would otherwise be reported as closed.
        Objects.requireNonNull(in, "the stream is null, as getResourceAsStream gives for a name that it cannot find");
        ExternalFiles none = _ -> {
            throw new IOException(
                    "bytes and streams have no folder to look in; load the model from a path or a resource");
        };
        try {
            return stream(name, in, none, options, engine);
        } catch (IOException failure) {
            throw unreadable(name, failure);
        }
    }

    private static GraphSource stream(
            String name, InputStream stream, ExternalFiles data, Options options, Engine engine) throws IOException {
        refuseFunction(name, options);
        PushbackInputStream in = new PushbackInputStream(stream, Container.MAGIC_BYTES);
        byte[] start = in.readNBytes(Container.MAGIC_BYTES);
        in.unread(start);
        if (!endsWith(name, ".weft") && !Container.isMagic(start)) {
            HeldBytes bytes = HeldBytes.read(name, in, Math.min(Integer.MAX_VALUE, options.memoryLimit()));
            return OnnxSource.open(ModelFile.open(bytes, data), options.onnx());
        }
        refuseOutputs(name, options);
        Executable executable;
        try {
            executable = Executable.loadFromBinary(in);
        } catch (WeftException failure) {
            throw new WeftException(name + ": " + failure.getMessage(), failure);
        }
        return saved(name, executable, engine);
    }

    /** The source itself if no gradient is asked for. */
    static GraphSource withGradients(GraphSource source, Options options) {
        if (options.gradients().isEmpty()) {
            return source;
        }
        if (source instanceof SavedSource) {
            throw new WeftException(
                    "a saved executable has no graph to differentiate; ask for the gradients when compiling its source");
        }
        List<GraphSource.Port> weights = new ArrayList<>();
        if (source instanceof OnnxSource onnx) {
            for (Support.Resolved resolved : onnx.nodes(onnx.graph())) {
                if (!resolved.fitsAGraph()) {
                    throw new WeftException(
                            resolved.node().origin().describe("it has no gradient: it is not dense arithmetic"));
                }
            }
            if (!onnx.fitsAGraph()) {
                throw new WeftException(
                        "the model has no gradient: not all its inputs and outputs are tensors of numbers");
            }
            for (TensorProto weight : onnx.graph().initializers()) {
                List<Formula> shape =
                        weight.info().shape().stream().map(Formula::of).toList();
                weights.add(new GraphSource.Port(weight.name(), weight.info().type(), shape));
            }
        }
        return new GradientSource(source, weights, options.gradients());
    }

    private static GraphSource saved(String name, Executable executable, Engine engine) {
        OnnxSource procedure = ProcedureModule.sourceOf(executable, engine);
        return procedure != null ? procedure : new SavedSource(name, executable);
    }

    private static GraphSource comprehensions(String name, InputStream in, Options options) throws IOException {
        refuseOutputs(name, options);
        byte[] bytes = in.readNBytes(MAXIMUM_SOURCE_BYTES + 1);
        if (bytes.length > MAXIMUM_SOURCE_BYTES) {
            throw new WeftException(name + ": a source file may have " + (MAXIMUM_SOURCE_BYTES >> 20) + " MiB at most");
        }
        // Bytes that are not UTF-8 are harmless in a comment, and anywhere else the lexer names their place.
        return TcSource.parse(name, new String(bytes, StandardCharsets.UTF_8), options.function());
    }

    private static void refuseFunction(String name, Options options) {
        if (options.function() != null) {
            throw new WeftException(name + ": only a .tc file has functions to choose from");
        }
    }

    private static void refuseOutputs(String name, Options options) {
        if (!options.outputs().isEmpty()) {
            throw new WeftException(name + ": only an ONNX model has outputs to choose from");
        }
    }

    private static boolean endsWith(String name, String suffix) {
        return name.toLowerCase(Locale.ROOT).endsWith(suffix);
    }

    private static WeftException unreadable(String name, IOException failure) {
        return new WeftException(name + ": cannot be read: " + FileErrors.reason(failure), failure);
    }
}
