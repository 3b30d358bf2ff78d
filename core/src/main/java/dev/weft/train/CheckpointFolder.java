package dev.weft.train;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.weft.WeftException;
import dev.weft.io.AtomicFile;
import dev.weft.io.ByteOrderMark;
import dev.weft.io.FileErrors;
import dev.weft.tensor.Tensor;
import dev.weft.tensor.TensorFiles;
import java.io.IOException;
import java.io.InputStream;
import java.nio.channels.FileChannel;
import java.nio.file.DirectoryNotEmptyException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * The checkpoints of one trainer. The file that names the latest is replaced only when that one is whole and on disk, so it
 * names a usable checkpoint wherever a save ends.
 */
final class CheckpointFolder {
    private static final String LATEST = "sgd.last.shared.checkpoint";
    private static final String STATE = "state.npz";
    private static final int LONGEST_LINE_BYTES = 128;

    /** In the order in which they come while the counters stand still. */
    enum Hook {
        VALIDATION_BEGIN,
        TRAINING_END,
        EPOCH_BEGIN,
        TRAINING_BATCH_BEGIN;

        @Override
        public String toString() {
            return name().toLowerCase(Locale.ROOT);
        }
    }

    /** Where in a run a checkpoint was made. */
    record Place(Hook hook, long epoch, long step) {
        private static final String HOOK = "(validation_begin|training_end|epoch_begin|training_batch_begin)";
        private static final Pattern LINE = Pattern.compile("hook=" + HOOK + " epoch=(\\d{1,18}) step=(\\d{1,18})\\s*");
        private static final Pattern FOLDER =
                Pattern.compile("sgd\\.shared\\." + HOOK + "\\.epoch\\.(\\d{1,18})\\.step\\.(\\d{1,18})");
        private static final Comparator<Place> ORDER = Comparator.comparingLong(Place::step)
                .thenComparingLong(Place::epoch)
                .thenComparing(Place::hook);

        private static Optional<Place> parse(Pattern form, String text) {
            return Optional.of(form.matcher(text))
                    .filter(Matcher::matches)
                    .map(parts -> new Place(
                            Hook.valueOf(parts.group(1).toUpperCase(Locale.ROOT)),
                            Long.parseLong(parts.group(2)),
                            Long.parseLong(parts.group(3))));
        }

        private String line() {
            return "hook=" + hook + " epoch=" + epoch + " step=" + step + "\n";
        }

        private String folder() {
            return "sgd.shared." + hook + ".epoch." + epoch + ".step." + step;
        }
    }

    private final Path root;

    CheckpointFolder(Path root) {
        this.root = root;
    }

    void create() {
        try {
            Files.createDirectories(root);
        } catch (IOException e) {
            throw FileErrors.of(root, e);
        }
        if (!Files.isWritable(root)) {
            throw new WeftException(root + ": permission denied");
        }
    }

    /** The file that holds the latest checkpoint, if one was ever completed. */
    Optional<Path> latest() {
        Path file = root.resolve(LATEST);
        if (!Files.exists(file, LinkOption.NOFOLLOW_LINKS)) {
            return Optional.empty();
        }
        FileErrors.requireFile(file);
        try (InputStream in = Files.newInputStream(file)) {
            Place place = Place.parse(
                            Place.LINE, ByteOrderMark.strip(new String(in.readNBytes(LONGEST_LINE_BYTES), UTF_8)))
                    .orElseThrow(() -> new WeftException(
                            file + ": damaged: expected one line such as \"hook=epoch_begin epoch=1 step=469\""));
            return Optional.of(root.resolve(place.folder()).resolve(STATE));
        } catch (IOException e) {
            throw FileErrors.of(file, e);
        }
    }

    void save(Place place, Map<String, Tensor> state) {
        Path folder = root.resolve(place.folder());
        try {
            Files.createDirectories(folder);
            // What a killed save left.
            deleteAll(folder, AtomicFile.TEMPORARY_PREFIX + "*");
            TensorFiles.writeAll(folder.resolve(STATE), state);
            force(folder);
            force(root);
            AtomicFile.write(root.resolve(LATEST), out -> out.write(place.line().getBytes(UTF_8)));
            force(root);
        } catch (IOException e) {
            throw FileErrors.of(folder, e);
        }
    }

    /** Deletes the checkpoints from before this place, except the latest {@code spared}. Other files stay. */
    void deleteBefore(Place place, int spared) {
        try (Stream<Path> entries = Files.list(root)) {
            List<Path> earlier = entries.flatMap(
                            entry -> Place.parse(Place.FOLDER, String.valueOf(entry.getFileName())).stream())
                    .filter(other -> Place.ORDER.compare(other, place) < 0)
                    .sorted(Place.ORDER.reversed())
                    .map(other -> root.resolve(other.folder()))
                    .filter(folder -> Files.isDirectory(folder, LinkOption.NOFOLLOW_LINKS))
                    .toList();
            int whole = 0;
            for (Path folder : earlier) {
                if (!Files.exists(folder.resolve(STATE)) || ++whole > spared) {
                    delete(folder);
                }
            }
        } catch (IOException e) {
            throw FileErrors.of(root, e);
        }
    }

    private static void delete(Path folder) throws IOException {
        deleteAll(folder, "{" + STATE + "," + AtomicFile.TEMPORARY_PREFIX + "*}");
        try {
            Files.delete(folder);
        } catch (DirectoryNotEmptyException _) {
            // The rest is the user's.
        }
    }

    private static void deleteAll(Path folder, String glob) throws IOException {
        try (DirectoryStream<Path> files = Files.newDirectoryStream(folder, glob)) {
            for (Path file : files) {
                Files.delete(file);
            }
        }
    }

    /** A rename outlasts a power cut only once its folder is on disk. */
    private static void force(Path folder) {
        try (FileChannel channel = FileChannel.open(folder)) {
            channel.force(true);
        } catch (IOException _) {
            // Windows and some network file systems cannot do this for a folder.
        }
    }
}
