package dev.weft.cli.testdata;

import dev.weft.WeftException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * A model with its test data.
 *
 * @param sets the test_data_set_N folders by N, at least one
 */
public record TestFolder(Path model, SortedMap<Integer, Path> sets, Tolerance tolerance) {
    private static final List<String> MODEL_NAMES = List.of("model.onnx", "model.weft", "model.tc");
    private static final String SET_PREFIX = "test_data_set_";

    public static TestFolder open(Path folder) {
        if (!Files.isDirectory(folder)) {
            throw new WeftException(folder
                    + (Files.exists(folder)
                            ? ": not a folder; give the one that holds the model and its " + SET_PREFIX + "N folders"
                            : ": no such folder"));
        }
        SortedMap<Integer, Path> sets = numbered(folder, SET_PREFIX, "");
        Path model = modelIn(folder)
                .orElseThrow(() -> new WeftException(folder + ": found no " + String.join(" or ", MODEL_NAMES)));
        if (sets.isEmpty()) {
            throw new WeftException(
                    folder + ": found no " + SET_PREFIX + "N folder, which holds input_0.pb, output_0.pb and so on");
        }
        return new TestFolder(model, sets, Tolerance.read(folder.resolve("data.json")));
    }

    /**
     * The folders at or below a path that have a model or a data set or cannot be read, by name. Where there are none,
     * the path itself. So whatever is amiss comes out of {@link #open}, one folder at a time.
     */
    public static List<Path> find(Path root) {
        List<Path> found = new ArrayList<>();
        collect(root, new HashSet<>(), found);
        return found.isEmpty() ? List.of(root) : found;
    }

    public static String nameOf(Path folder) {
        return Objects.toString(folder.toAbsolutePath().normalize().getFileName(), folder.toString());
    }

    /** The entries of a folder that are named by a number between a prefix and a suffix. */
    static SortedMap<Integer, Path> numbered(Path folder, String prefix, String suffix) {
        Pattern pattern = Pattern.compile(Pattern.quote(prefix) + "([0-9]{1,9})" + Pattern.quote(suffix));
        SortedMap<Integer, Path> entries = new TreeMap<>();
        for (Path entry : list(folder)) {
            Matcher matcher = pattern.matcher(String.valueOf(entry.getFileName()));
            if (matcher.matches() && entries.put(Integer.valueOf(matcher.group(1)), entry) != null) {
                throw new WeftException(entry + ": another entry has the same number");
            }
        }
        return entries;
    }

    private static void collect(Path folder, Set<Path> ancestors, List<Path> found) {
        try {
            // Links are followed, except those that lead back up.
            if (!Files.isDirectory(folder) || !ancestors.add(folder.toRealPath())) {
                return;
            }
            if (modelIn(folder).isPresent() || !numbered(folder, SET_PREFIX, "").isEmpty()) {
                found.add(folder);
            } else {
                list(folder).forEach(entry -> collect(entry, ancestors, found));
            }
            ancestors.remove(folder.toRealPath());
        } catch (IOException | WeftException _) {
            found.add(folder);
        }
    }

    private static Optional<Path> modelIn(Path folder) {
        return MODEL_NAMES.stream().map(folder::resolve).filter(Files::exists).findFirst();
    }

    private static List<Path> list(Path folder) {
        try (Stream<Path> entries = Files.list(folder)) {
            return entries.sorted().toList();
        } catch (IOException | UncheckedIOException e) {
            throw new WeftException(folder + ": cannot list it as a folder", e);
        }
    }
}
