package dev.weft.system.service;

import com.fasterxml.jackson.core.JsonFactory;
import com.google.protobuf.CodedInputStream;
import dev.weft.Model;
import dev.weft.Weft;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URISyntaxException;
import java.nio.charset.StandardCharsets;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;
import java.util.zip.CRC32;
import java.util.zip.ZipEntry;
import java.util.zip.ZipOutputStream;

/** Packs {@link Application} and Weft in the ways that services are shipped. An archive is its entries by name. */
final class Archives {
    /** All that Weft needs at run time. */
    static final List<Path> LIBRARIES =
            List.of(locationOf(Weft.class), locationOf(JsonFactory.class), locationOf(CodedInputStream.class));

    private static final String PACKAGE = Application.class.getPackageName().replace('.', '/') + "/";

    private static final Map<String, byte[]> APPLICATION = packApplication();

    private Archives() {}

    /** A jar, or a folder of classes where the build has not made one. */
    static Path locationOf(Class<?> type) {
        try {
            return Path.of(
                    type.getProtectionDomain().getCodeSource().getLocation().toURI());
        } catch (URISyntaxException failure) {
            throw new IllegalStateException(failure);
        }
    }

    /** Its classes and its models, in a new map. */
    static Map<String, byte[]> application() {
        return new TreeMap<>(APPLICATION);
    }

    private static Map<String, byte[]> packApplication() {
        Map<String, byte[]> entries = entriesOf(locationOf(Application.class));
        entries.keySet().removeIf(name -> !name.startsWith(PACKAGE));
        entries.put("models/layers.onnx", Models.layers(Application.LAYERS));
        entries.put("models/layers.weft", saved(Models.layers(Application.LAYERS)));
        entries.put("models/loop.weft", saved(Models.loop()));
        entries.put("models/squares.tc", Models.SQUARES.getBytes(StandardCharsets.UTF_8));
        return entries;
    }

    private static byte[] saved(byte[] onnx) {
        ByteArrayOutputStream out = new ByteArrayOutputStream();
        try (Model model = Weft.load(onnx)) {
            model.executable().saveToBinary(out);
        }
        return out.toByteArray();
    }

    /** Everything in one, made carelessly: no service file or module descriptor survives. */
    static Map<String, byte[]> flat(String... attributes) {
        Map<String, byte[]> entries = application();
        LIBRARIES.forEach(library -> entries.putAll(entriesOf(library)));
        entries.keySet().removeIf(name -> name.startsWith("META-INF/") || name.equals("module-info.class"));
        return withManifest(entries, Application.class.getName(), attributes);
    }

    static Map<String, byte[]> withManifest(Map<String, byte[]> entries, String mainClass, String... attributes) {
        String text = "Manifest-Version: 1.0\nMain-Class: " + mainClass + "\n" + String.join("\n", attributes) + "\n";
        entries.put("META-INF/MANIFEST.MF", text.getBytes(StandardCharsets.UTF_8));
        return entries;
    }

    static Map<String, byte[]> entriesOf(Path location) {
        try (FileSystem jar = Files.isDirectory(location) ? null : FileSystems.newFileSystem(location)) {
            Path root = jar == null ? location : jar.getPath("/");
            Map<String, byte[]> entries = new TreeMap<>();
            try (Stream<Path> files = Files.walk(root)) {
                for (Path file : files.filter(Files::isRegularFile).toList()) {
                    entries.put(root.relativize(file).toString(), Files.readAllBytes(file));
                }
            }
            return entries;
        } catch (IOException failure) {
            throw new UncheckedIOException(failure);
        }
    }

    /** Nothing is compressed, which is quick and what nested jars need. A name that ends in a slash is a folder. */
    static Path write(Path file, Map<String, byte[]> entries) throws IOException {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try (ZipOutputStream out = new ZipOutputStream(bytes)) {
            out.setMethod(ZipOutputStream.STORED);
            for (Map.Entry<String, byte[]> each : entries.entrySet()) {
                CRC32 checksum = new CRC32();
                checksum.update(each.getValue());
                ZipEntry entry = new ZipEntry(each.getKey());
                entry.setSize(each.getValue().length);
                entry.setCrc(checksum.getValue());
                out.putNextEntry(entry);
                out.write(each.getValue());
            }
        }
        return Files.write(file, bytes.toByteArray());
    }
}
