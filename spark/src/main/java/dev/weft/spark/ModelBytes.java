package dev.weft.spark;

import dev.weft.Model;
import dev.weft.Options;
import dev.weft.Weft;
import dev.weft.WeftException;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** A model's file and its tokenizer's, in the form that is broadcast and saved. */
final class ModelBytes {
    static final String EXECUTABLE = "model.weft";

    /** A program in the language is compiled for each set of sizes, so it travels as text. */
    static final String PROGRAM = "model.tc";

    /** One array cannot hold a model of 2 GB, and small ones need no contiguous room in the heap. */
    private static final int PIECE_BYTES = 1 << 18;

    /** {@link #EXECUTABLE} or {@link #PROGRAM}. */
    final String fileName;

    /** The tokenizer's bytes, empty without one, then the model's. Kryo takes this type without registration. */
    final byte[][] pieces;

    ModelBytes(String fileName, byte[][] pieces) {
        this.fileName = fileName;
        this.pieces = pieces;
    }

    static ModelBytes read(String fileName, InputStream model, byte[] tokenizer) throws IOException {
        List<byte[]> pieces = new ArrayList<>();
        pieces.add(tokenizer);
        for (byte[] piece = model.readNBytes(PIECE_BYTES); piece.length > 0; piece = model.readNBytes(PIECE_BYTES)) {
            pieces.add(piece);
        }
        return new ModelBytes(fileName, pieces.toArray(byte[][]::new));
    }

    /** The executable includes the model's external data. */
    static ModelBytes of(Model model, byte[] tokenizer) {
        Pieces out = new Pieces();
        out.pieces.add(tokenizer);
        model.executable().saveToBinary(out);
        out.pieces.add(Arrays.copyOf(out.last, out.filled));
        return new ModelBytes(EXECUTABLE, out.pieces.toArray(byte[][]::new));
    }

    byte[] tokenizer() {
        return pieces[0];
    }

    void writeModel(OutputStream out) throws IOException {
        for (int piece = 1; piece < pieces.length; piece++) {
            out.write(pieces[piece]);
        }
    }

    /**
     * Goes through a temporary file, since a model from a stream keeps a second copy of its weights in direct memory. The
     * model holds the file open, so it is deleted at once, and a killed executor leaves nothing behind.
     */
    Model open(Options options) {
        try {
            Path file = Files.createTempFile("weft-", "-" + fileName);
            try {
                try (OutputStream out = Files.newOutputStream(file)) {
                    writeModel(out);
                }
                return Weft.load(file, options);
            } finally {
                File written = file.toFile();
                if (!written.delete()) {
                    written.deleteOnExit();
                }
            }
        } catch (IOException failure) {
            throw new WeftException("the model cannot be written to the temporary folder: " + failure, failure);
        }
    }

    private static final class Pieces extends OutputStream {
        final List<byte[]> pieces = new ArrayList<>();
        byte[] last = new byte[PIECE_BYTES];
        int filled;

        @Override
        public void write(int value) {
            write(new byte[] {(byte) value}, 0, 1);
        }

        @Override
        public void write(byte[] bytes, int offset, int length) {
            for (int done = 0; done < length; ) {
                if (filled == PIECE_BYTES) {
                    pieces.add(last);
                    last = new byte[PIECE_BYTES];
                    filled = 0;
                }
                int count = Math.min(length - done, PIECE_BYTES - filled);
                System.arraycopy(bytes, offset + done, last, filled, count);
                filled += count;
                done += count;
            }
        }
    }
}
