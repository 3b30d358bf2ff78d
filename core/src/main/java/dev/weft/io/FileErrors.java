package dev.weft.io;

import dev.weft.WeftException;
import java.nio.file.AccessDeniedException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.Objects;

/** The messages of the JDK's file errors are often only a path. */
public final class FileErrors {
    private FileErrors() {}

    /** An error that names the file and then the cause. */
    public static WeftException of(Path file, Exception error) {
        return new WeftException(file + ": " + reason(error), error);
    }

    /** The same for a file that was to be written, of which only the folder can be missing. */
    public static WeftException unwritable(Path file, Exception error) {
        String reason = error instanceof NoSuchFileException ? "no such folder" : reason(error);
        return new WeftException(file + ": cannot be written: " + reason, error);
    }

    /** Refuses folders, pipes and devices too. */
    public static void requireFile(Path path) {
        if (!Files.isRegularFile(path)) {
            throw new WeftException(path + ": " + whyNoFile(path));
        }
    }

    public static String whyNoFile(Path path) {
        if (Files.isDirectory(path)) {
            return "a folder, not a regular file; name a file in it";
        }
        return Files.exists(path) ? "not a regular file" : "no such file";
    }

    public static String reason(Exception error) {
        return switch (error) {
            case NoSuchFileException _ -> "no such file or folder";
            case AccessDeniedException _ -> "permission denied";
            case FileAlreadyExistsException _ -> "a file is in the way";
            case FileSystemException e
            when "Not a directory".equals(e.getReason()) -> "a file stands where the path needs a folder";
            case FileSystemException e -> Objects.toString(e.getReason(), "the file system refused");
            default -> Objects.toString(error.getMessage(), "no reason given");
        };
    }
}
