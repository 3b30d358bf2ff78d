package dev.weft.vm;

import dev.weft.flow.ProcedureModule;
import dev.weft.format.ModuleReader;
import dev.weft.runtime.FunctionModule;
import dev.weft.runtime.KernelModule;
import java.util.List;

/**
 * The one place where the VM names the compiler. A service would keep the two apart, but its file is lost or overwritten in
 * many a fat jar.
 */
final class ModuleReaders {
    static final List<ModuleReader> ALL =
            List.of(new KernelModule.Reader(), new FunctionModule.Reader(), new ProcedureModule.Reader());

    private ModuleReaders() {}
}
