package dev.weft.vm.internal;

import dev.weft.format.Encoder;
import dev.weft.format.ModuleReader;
import dev.weft.vm.Imports;
import dev.weft.vm.VmModule;

/** A module that is saved with the executable that imports it. The {@link ModuleReader} of its type key reads it back. */
public abstract class SaveableModule implements VmModule {
    private final String typeKey;
    private final Imports imports = new Imports();

    protected SaveableModule(String typeKey) {
        this.typeKey = typeKey;
    }

    public abstract void save(Encoder out);

    /** Frees whatever it has acquired since it was loaded, unless something else owns that. */
    public void release() {}

    @Override
    public final String typeKey() {
        return typeKey;
    }

    @Override
    public final int getPropertyMask() {
        return BINARY_SERIALIZABLE | RUNNABLE;
    }

    @Override
    public final Imports imports() {
        return imports;
    }
}
