package dev.weft.cli;

import static java.util.stream.Collectors.joining;

import dev.weft.Port;
import dev.weft.WeftException;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import dev.weft.tensor.TensorFiles;
import java.io.PrintWriter;
import java.lang.foreign.ValueLayout;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.regex.Pattern;

/** Collects a model's inputs, and either insists on the missing ones or makes them up. */
final class Inputs {
    private static final long LARGEST_DEFAULT_SIZE = 128;
    /** Default sizes shrink until no input passes this many elements, so that high ranks stay affordable. */
    private static final long DEFAULT_ELEMENT_BUDGET = 1 << 20;

    private static final Pattern NUMBER = Pattern.compile("[0-9]{1,18}");

    private final List<Port> ports;
    private final Map<String, Long> requestedSizes;
    private final Map<String, Tensor> tensors = new HashMap<>();

    Inputs(List<Port> ports, Map<String, Long> requestedSizes) {
        this.ports = ports;
        this.requestedSizes = requestedSizes;
        Set<String> symbols = symbolsOf(ports);
        for (String symbol : requestedSizes.keySet()) {
            if (!symbols.contains(symbol)) {
                throw new WeftException("--size " + symbol + ": the inputs have no such symbol; they have "
                        + (symbols.isEmpty() ? "none" : String.join(", ", symbols)));
            }
        }
    }

    /** Such as {@code int64[batch,128]}. What the model does not declare is a question mark or three dots. */
    static String typeOf(Port port) {
        List<String> shape = port.shape();
        return Objects.toString(port.type(), "?") + "[" + (shape == null ? "..." : String.join(",", shape)) + "]";
    }

    /** NumPy lacks most narrow types, so a port of one takes any tensor of the same kind of number. */
    void put(String name, Tensor tensor) {
        DataType type = port(name).type();
        boolean narrows = type != null
                && !type.isArithmetic()
                && (type.isFloat()
                        ? tensor.type().isFloat()
                        : type.isInteger() && tensor.type().isInteger());
        tensors.put(name, narrows ? tensor.to(Objects.requireNonNull(type)) : tensor);
    }

    /** Takes the name of a file, or a literal of the port's type. */
    void parse(String name, String value) {
        Port port = port(name);
        String lowerCase = value.toLowerCase(Locale.ROOT);
        boolean isFile = lowerCase.endsWith(".npy") || lowerCase.endsWith(".pb");
        try {
            put(name, isFile ? TensorFiles.read(Path.of(value)) : TensorLiteral.parse(value, port.type()));
        } catch (WeftException | InvalidPathException e) {
            throw new WeftException("--input " + name + ": " + e.getMessage() + adviceOn(value), e);
        }
    }

    /** The way out for a value of {@code --input} that was refused, if it seems to name a file of another kind. */
    static String adviceOn(String value) {
        if (value.matches("(?i).*\\.npz")) {
            return "; give an archive of named arrays with --inputs";
        }
        return value.matches("(?i).*\\.(csv|tsv|txt|json|png|jpe?g|wav)") ? "; convert the file with numpy.save" : "";
    }

    /** All inputs, in the model's order. */
    Map<String, Tensor> requireAll() {
        List<Port> missing = missing();
        if (!missing.isEmpty()) {
            throw new WeftException("missing input" + (missing.size() == 1 ? " " : "s ")
                    + missing.stream().map(p -> p.name() + " " + typeOf(p)).collect(joining(", "))
                    + "; use --input NAME=VALUE or --inputs FILE.npz");
        }
        knownSizes();
        Map<String, Tensor> ordered = new LinkedHashMap<>();
        ports.forEach(port -> ordered.put(port.name(), tensors.get(port.name())));
        return ordered;
    }

    /** The same inputs so far, with more sizes given. */
    Inputs with(Map<String, Long> sizes) {
        Map<String, Long> all = new HashMap<>(requestedSizes);
        all.putAll(sizes);
        Inputs copy = new Inputs(ports, all);
        copy.tensors.putAll(tensors);
        return copy;
    }

    /** The sizes that {@link #makeUpMissing} would have to assume, by symbol. */
    Map<String, Long> assumedSizes() {
        Map<String, Long> known = knownSizes();
        Map<String, Long> sizes = new TreeMap<>(known);
        assumeSizes(missing(), sizes);
        sizes.keySet().removeAll(known.keySet());
        return sizes;
    }

    /** All inputs. What was made up, and each size that was assumed, is told to {@code notes}. */
    Map<String, Tensor> makeUpMissing(PrintWriter notes) {
        List<Port> missing = missing();
        for (Port port : missing) {
            if (port.type() == null || port.shape() == null) {
                throw new WeftException("cannot make up input " + port.name() + ", which is declared only as "
                        + typeOf(port) + "; give it with --input");
            }
        }
        Map<String, Long> sizes = knownSizes();
        List<String> assumed = assumeSizes(missing, sizes);
        SplittableRandom random = new SplittableRandom(0);
        List<String> made = new ArrayList<>();
        for (Port port : missing) {
            Tensor tensor = makeUp(Objects.requireNonNull(port.type()), shapeOf(port, sizes), random);
            tensors.put(port.name(), tensor);
            made.add(port.name() + " " + tensor);
        }
        if (!assumed.isEmpty()) {
            notes.println("weft: assuming " + Terminal.oneLine(String.join(" ", assumed)));
        }
        if (!made.isEmpty()) {
            notes.println("weft: made up " + Terminal.oneLine(String.join(", ", made)));
        }
        return requireAll();
    }

    /** Gives a value to every symbol that has none, and returns the options that would have the same effect. */
    private static List<String> assumeSizes(List<Port> missing, Map<String, Long> sizes) {
        Set<String> open = symbolsOf(missing);
        open.removeAll(sizes.keySet());
        for (long size = LARGEST_DEFAULT_SIZE; size >= 1; size /= 2) {
            for (String symbol : open) {
                sizes.put(symbol, symbol.toLowerCase(Locale.ROOT).contains("batch") ? 1 : size);
            }
            if (missing.stream().noneMatch(port -> isTooLarge(port, open, sizes))) {
                break;
            }
        }
        return open.stream()
                .map(symbol -> "--size " + symbol + "=" + sizes.get(symbol))
                .toList();
    }

    private static boolean isTooLarge(Port port, Set<String> open, Map<String, Long> sizes) {
        double elements = 1;
        for (long size : shapeOf(port, sizes)) {
            elements *= (double) size;
        }
        return elements > DEFAULT_ELEMENT_BUDGET && extents(port).stream().anyMatch(open::contains);
    }

    /** Floats lie in [0, 1), where logarithms and roots are defined. Ones serve as masks, indices and divisors. */
    private static Tensor makeUp(DataType type, long[] shape, SplittableRandom random) {
        if (type == DataType.STRING) {
            String[] strings = Tensor.zeros(type, shape).toStringArray();
            Arrays.fill(strings, "1");
            return Tensor.of(strings, shape);
        }
        Tensor tensor = Tensor.zeros(DataType.FLOAT32, shape);
        for (long i = 0; i < tensor.elementCount(); i++) {
            tensor.data().setAtIndex(ValueLayout.JAVA_FLOAT, i, type.isFloat() ? random.nextFloat() : 1);
        }
        return type == DataType.FLOAT32 ? tensor : tensor.to(type);
    }

    /** The sizes from --size and from the given tensors. Whether those tensors agree is for the model to say. */
    private Map<String, Long> knownSizes() {
        Map<String, Long> sizes = new HashMap<>(requestedSizes);
        for (Port port : ports) {
            Tensor tensor = tensors.get(port.name());
            List<String> extents = extents(port);
            if (tensor == null || tensor.rank() != extents.size()) {
                continue;
            }
            for (int axis = 0; axis < extents.size(); axis++) {
                String extent = extents.get(axis);
                Long requested = requestedSizes.get(extent);
                if (requested != null && requested != tensor.size(axis)) {
                    throw new WeftException("--size " + extent + "=" + requested + " contradicts input " + port.name()
                            + ", which is " + tensor);
                }
                sizes.putIfAbsent(extent, tensor.size(axis));
            }
        }
        return sizes;
    }

    private List<Port> missing() {
        return ports.stream().filter(port -> !tensors.containsKey(port.name())).toList();
    }

    private Port port(String name) {
        for (Port port : ports) {
            if (port.name().equals(name)) {
                return port;
            }
        }
        throw new WeftException("the model has no input '" + name + "'; it has "
                + (ports.isEmpty() ? "none" : ports.stream().map(Port::name).collect(joining(", "))));
    }

    private static long[] shapeOf(Port port, Map<String, Long> sizes) {
        return extents(port).stream()
                .mapToLong(
                        extent -> isNumber(extent) ? Long.parseLong(extent) : Objects.requireNonNull(sizes.get(extent)))
                .toArray();
    }

    private static Set<String> symbolsOf(List<Port> ports) {
        Set<String> symbols = new LinkedHashSet<>();
        ports.forEach(port -> symbols.addAll(extents(port)));
        symbols.removeIf(Inputs::isNumber);
        return symbols;
    }

    private static List<String> extents(Port port) {
        List<String> shape = port.shape();
        return shape == null ? List.of() : shape;
    }

    private static boolean isNumber(String extent) {
        return NUMBER.matcher(extent).matches();
    }
}
