package dev.weft.onnx.file;

import dev.weft.io.ByteSource;
import dev.weft.io.HeldBytes;
import java.io.IOException;
import java.io.InputStream;
import java.net.URL;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** The external data of a model that is a resource: the resources in its folder of the same jar. */
public final class DataResources implements ExternalFiles {
    private final ClassLoader loader;
    private final String folder;
    private final String folderAddress;
    private final Map<String, ByteSource> opened = new HashMap<>();
    private long allowedBytes;

    /** The allowed bytes are for all of the data together, which is copied to memory. */
    public DataResources(ClassLoader loader, String modelName, URL model, long allowedBytes) {
        this.loader = loader;
        this.folder = folderOf(modelName);
        this.folderAddress = folderOf(model.toString());
        this.allowedBytes = allowedBytes;
    }

    private static String folderOf(String path) {
        return path.substring(0, path.lastIndexOf('/') + 1);
    }

    @Override
    public ByteSource open(String location) throws IOException {
        List<String> parts = new ArrayList<>(List.of(location.split("/", -1)));
        if (location.startsWith("/") || parts.contains("..")) {
            throw DataFiles.leavesFolder();
        }
        parts.removeAll(List.of("", "."));
        String name = folder + String.join("/", parts);
        ByteSource source = opened.get(name);
        if (source == null) {
            try (InputStream in = find(name).openStream()) {
                source = HeldBytes.read(name, in, allowedBytes);
            }
            allowedBytes -= source.length();
            opened.put(name, source);
        }
        return source;
    }

    /** Another jar may have a resource of the same name, which belongs to another model. */
    private URL find(String name) throws IOException {
        for (URL candidate : Collections.list(loader.getResources(name))) {
            if (candidate.toString().startsWith(folderAddress)) {
                return candidate;
            }
        }
        throw new IOException("no such resource beside the model");
    }

    @Override
    public void close() {
        for (ByteSource source : opened.values()) {
            source.close();
        }
    }
}
