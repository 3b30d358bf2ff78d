package dev.weft.io;

import java.nio.file.AccessDeniedException;
import java.nio.file.FileSystemException;
import java.nio.file.NoSuchFileException;
import java.util.Objects;

/** The messages of the JDK's file errors are often only a path. */
public final class FileErrors {
    private FileErrors() {}

    public static String reason(Exception error) {
        return switch (error) {
            case NoSuchFileException _ -> "no such file or directory";
            case AccessDeniedException _ -> "permission denied";
            case FileSystemException e -> Objects.toString(e.getReason(), "the file system refused");
            default -> Objects.toString(error.getMessage(), "no reason given");
        };
    }
}
