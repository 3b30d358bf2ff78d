package dev.weft.format;

/** A module that is saved with the executable that imports it. The {@link ModuleReader} of its type key reads it back. */
public interface Saveable {
    void save(Encoder out);

    /** Frees whatever it has acquired since it was loaded, unless something else owns that. */
    default void release() {}
}
