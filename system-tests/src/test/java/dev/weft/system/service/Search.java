package dev.weft.system.service;

import dev.weft.text.Embedder;
import java.nio.file.Path;
import java.util.List;

/** As {@link Application}, from text to vector. */
public final class Search {
    private Search() {}

    /** The property {@code folder} says where the model is. */
    public static String serve(Runnable meanwhile) {
        try (Embedder embedder = Embedder.load(Path.of(System.getProperty("folder")))) {
            embedder.embed(List.of("A caf\u00e9 by the river", "Threads of a loom, woven " + "again and ".repeat(20)));
            meanwhile.run();
            return embedder.model().target();
        }
    }
}
