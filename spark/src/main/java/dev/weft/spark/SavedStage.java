package dev.weft.spark;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.weft.WeftException;
import dev.weft.text.Pooling;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.Properties;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.spark.ml.util.DefaultParamsReader;
import org.apache.spark.ml.util.DefaultParamsWriter;
import org.apache.spark.ml.util.MLReader;
import org.apache.spark.ml.util.MLWriter;
import org.jspecify.annotations.Nullable;

/** A transformer in a folder of any Hadoop file system: its params as Spark stores them, and beside them its model. */
final class SavedStage {
    private static final String VERSION = "1";
    private static final String MANIFEST = "weft.properties";
    private static final String TOKENIZER = "tokenizer.json";

    private SavedStage() {}

    static final class Writer extends MLWriter {
        private final WeftTransformer transformer;
        private final @Nullable Compiled model;

        /** The model is compiled already, so that a bad one fails before an old folder is overwritten. */
        Writer(WeftTransformer transformer, @Nullable Compiled model) {
            this.transformer = transformer;
            this.model = model;
        }

        @Override
        public void saveImpl(String path) {
            new DefaultParamsWriter(transformer).session(sparkSession()).saveImpl(path);
            Path folder = new Path(path);
            try {
                FileSystem files = folder.getFileSystem(sc().hadoopConfiguration());
                if (model != null) {
                    try (OutputStream out = files.create(new Path(folder, model.bytes().fileName))) {
                        model.bytes().writeModel(out);
                    }
                    if (model.text() != null) {
                        write(files, new Path(folder, TOKENIZER), model.bytes().tokenizer());
                    }
                }
                // It comes last, so that a save that was cut short does not load.
                write(files, new Path(folder, MANIFEST), manifest().getBytes(UTF_8));
            } catch (IOException failure) {
                throw new WeftException(path + ": cannot be written: " + failure, failure);
            }
        }

        private String manifest() {
            String lines = line("version", VERSION);
            if (model == null) {
                return lines;
            }
            lines += line("model", model.bytes().fileName);
            Compiled.Text text = model.text();
            return text == null
                    ? lines
                    : lines
                            + line("pairs", text.pairs())
                            + line("pooling", text.pooling())
                            + line("maxLength", text.maxLength())
                            + line("dimension", text.dimension());
        }

        private static String line(String key, @Nullable Object value) {
            return value == null ? "" : key + "=" + value + "\n";
        }

        private static void write(FileSystem files, Path file, byte[] bytes) throws IOException {
            try (OutputStream out = files.create(file)) {
                out.write(bytes);
            }
        }
    }

    static final class Reader extends MLReader<WeftTransformer> {
        @Override
        public WeftTransformer load(String path) {
            Compiled model;
            try {
                Path folder = new Path(path);
                model = model(folder.getFileSystem(sc().hadoopConfiguration()), folder);
            } catch (IOException | IllegalArgumentException failure) {
                throw new WeftException(path + ": not a whole saved WeftTransformer: " + failure, failure);
            }
            WeftTransformer transformer = new DefaultParamsReader<WeftTransformer>()
                    .session(sparkSession())
                    .load(path);
            if (model != null) {
                transformer.adopt(model);
            }
            return transformer;
        }

        private static @Nullable Compiled model(FileSystem files, Path folder) throws IOException {
            Properties manifest = new Properties();
            try (InputStream in = files.open(new Path(folder, MANIFEST))) {
                manifest.load(in);
            }
            if (!VERSION.equals(manifest.getProperty("version"))) {
                throw new WeftException(folder + ": the transformer has format version "
                        + manifest.getProperty("version") + ", and this Weft reads only version " + VERSION);
            }
            String fileName = manifest.getProperty("model");
            if (fileName == null) {
                return null;
            }
            if (!fileName.equals(ModelBytes.EXECUTABLE) && !fileName.equals(ModelBytes.PROGRAM)) {
                throw new IOException(MANIFEST + " names the unknown model file " + fileName);
            }
            Compiled.Text text = manifest.containsKey("pairs") ? text(manifest) : null;
            byte[] tokenizer = {};
            if (text != null) {
                try (InputStream in = files.open(new Path(folder, TOKENIZER))) {
                    tokenizer = in.readAllBytes();
                }
            }
            try (InputStream in = files.open(new Path(folder, fileName))) {
                return new Compiled(ModelBytes.read(fileName, in, tokenizer), text);
            }
        }

        private static Compiled.Text text(Properties manifest) {
            String pooling = manifest.getProperty("pooling");
            String maxLength = manifest.getProperty("maxLength");
            return new Compiled.Text(
                    Boolean.parseBoolean(manifest.getProperty("pairs")),
                    pooling == null ? null : Pooling.valueOf(pooling),
                    maxLength == null ? null : Integer.valueOf(maxLength),
                    Integer.parseInt(manifest.getProperty("dimension", "")));
        }
    }
}
