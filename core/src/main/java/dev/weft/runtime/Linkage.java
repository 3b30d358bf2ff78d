package dev.weft.runtime;

import dev.weft.kernel.Kernel;
import dev.weft.vm.PackedFunction;
import java.util.Map;

/** A blueprint made runnable on one engine. Both maps go by the names that the bytecode calls. */
record Linkage(Engine engine, Map<String, PackedFunction> functions, Map<String, Kernel> kernels) {}
