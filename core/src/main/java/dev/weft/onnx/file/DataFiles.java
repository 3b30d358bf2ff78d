package dev.weft.onnx.file;

import dev.weft.io.OpenFile;
import java.io.IOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.InvalidPathException;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;

/** The files that hold a model's external data. Each is opened once, and only if it lies with the model. */
final class DataFiles implements ExternalFiles {
    private final Path model;

    /** By real path, so that many spellings of one file cost one descriptor. */
    private final Map<Path, OpenFile> files = new HashMap<>();

    DataFiles(Path model) {
        this.model = model;
    }

    @Override
    public OpenFile open(String location) throws IOException {
        Path path;
        try {
            path = confine(location);
        } catch (InvalidPathException e) {
            throw new IOException("not a valid path", e);
        } catch (NoSuchFileException e) {
            throw new IOException("no such file", e);
        } catch (AccessDeniedException e) {
            throw new IOException("permission denied", e);
        }
        OpenFile file = files.get(path);
        if (file == null) {
            file = new OpenFile(path);
            files.put(path, file);
        }
        return file;
    }

    static IOException leavesFolder() {
        return new IOException("a location must be relative to the model's folder, without \"..\"");
    }

    /** The real path. A model from a stranger must not be able to pass the user's other files off as its weights. */
    private Path confine(String location) throws IOException {
        Path relative = model.getFileSystem().getPath(location);
        boolean leaves = relative.getRoot() != null;
        for (Path part : relative) {
            leaves |= part.toString().equals("..");
        }
        if (leaves) {
            throw leavesFolder();
        }
        Path real = model.resolveSibling(relative).toRealPath();
        // In Hugging Face's cache the model is a link too, and both lead into one folder of blobs.
        if (!real.startsWith(model.toAbsolutePath().resolveSibling(".").toRealPath())
                && !real.startsWith(model.toRealPath().resolveSibling(".").normalize())) {
            throw new IOException("a symbolic link leads out of the model's folder, to " + real);
        }
        return real;
    }

    @Override
    public void close() {
        for (OpenFile file : files.values()) {
            file.close();
        }
    }
}
