package dev.weft.io;

import dev.weft.WeftException;
import java.nio.file.AccessDeniedException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.FileSystemException;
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

    public static String reason(Exception error) {
        return switch (error) {
            case NoSuchFileException _ -> "no such file or folder";
            case AccessDeniedException _ -> "permission denied";
            case FileAlreadyExistsException _ -> "a file is in the way";
            case FileSystemException e -> Objects.toString(e.getReason(), "the file system refused");
            default -> Objects.toString(error.getMessage(), "no reason given");
        };
    }
}
