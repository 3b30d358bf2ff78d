package dev.weft.onnx.file;

import dev.weft.io.ByteSource;
import java.io.IOException;

/** Where a model's external data is to be found. */
public interface ExternalFiles extends AutoCloseable {
    /**
     * The same object for the same file. A failure's message is the cause alone, without the place.
     *
     * @param location as the model spells it, and so not to be trusted
     */
    ByteSource open(String location) throws IOException;

    /** Closes all that was opened. */
    @Override
    default void close() {}
}
