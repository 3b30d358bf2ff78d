package dev.weft.onnx.write;

import dev.weft.WeftException;
import dev.weft.io.AtomicFile;
import dev.weft.io.FileErrors;
import dev.weft.onnx.file.ModelFile;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Path;
import java.util.HexFormat;
import java.util.zip.CRC32C;
import java.util.zip.CheckedOutputStream;

/** Saves an edited model, so that a reader finds either the old one or all of the new. */
public final class ModelOutput {
    /** Protobuf's limit. */
    public static final long LARGEST_FILE_BYTES = Integer.MAX_VALUE;

    private static final int BUFFER_BYTES = 1 << 18;

    private ModelOutput() {}

    /**
     * Writes one file if that fits in the limit. Otherwise the weights go first into a file beside it that is named for
     * its content, since an older model in that place may still refer to an older one.
     */
    public static void save(ModelFile source, ModelEdit edit, Path path, long limitBytes) {
        Message whole = edit.write(TensorPlacement.within(source));
        try {
            if (whole.length() <= limitBytes) {
                AtomicFile.write(path, out -> copy(whole, out));
                return;
            }
            TensorPlacement trial = TensorPlacement.beside(source, "");
            edit.write(trial);
            CRC32C checksum = new CRC32C();
            copy(trial.data(), new CheckedOutputStream(OutputStream.nullOutputStream(), checksum));
            String location =
                    path.getFileName() + "." + HexFormat.of().toHexDigits((int) checksum.getValue()) + ".data";
            Message model = edit.write(TensorPlacement.beside(source, location));
            AtomicFile.write(path.resolveSibling(location), out -> copy(trial.data(), out));
            AtomicFile.write(path, out -> copy(model, out));
        } catch (IOException | WeftException e) {
            throw FileErrors.unwritable(path, e);
        }
    }

    private static void copy(Message message, OutputStream out) throws IOException {
        InputStream in = message.bytes("").stream();
        byte[] buffer = new byte[BUFFER_BYTES];
        for (int count = in.read(buffer); count > 0; count = in.read(buffer)) {
            out.write(buffer, 0, count);
        }
    }
}
