package dev.weft.format;

/** A module that is saved with the executable that imports it. The {@link ModuleReader} of its type key reads it back. */
public interface Saveable {
    void save(Encoder out);
}
