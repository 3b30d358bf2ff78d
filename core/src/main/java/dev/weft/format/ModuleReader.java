package dev.weft.format;

/** Reads the saved modules of one type. */
public interface ModuleReader {
    String typeKey();

    /** Gives a module of the VM, or throws one of the decoder's faults. */
    Object read(Decoder in);
}
