package dev.weft.target.jvm;

import org.jspecify.annotations.Nullable;

/** Whether this JVM runs the Vector API well. Initialising this class lets generated code call it. */
final class VectorSupport {
    static final String PACKAGE = "jdk.incubator.vector";

    /** The width of the preferred species, or 0. */
    static final int BYTES;

    /** Why there are no vectors, or null. */
    static final @Nullable String OBSTACLE;

    /** Whether the optimising compiler is on. */
    static final boolean OPTIMISES;

    static {
        Module module = ModuleLayer.boot().findModule(PACKAGE).orElse(null);
        // The management beans would say this more exactly, but are optional and slow to load.
        String mode = System.getProperty("java.vm.info", "");
        OPTIMISES = System.getProperty("java.vm.name", "").contains("Server VM")
                && !mode.contains("emulated-client")
                && !mode.contains("interpreted");
        int bytes = module != null && OPTIMISES ? preferredBytes(module) : 0;
        BYTES = bytes >= 16 ? bytes : 0;
        if (module == null) {
            OBSTACLE = "the JVM was started without --add-modules " + PACKAGE;
        } else if (!OPTIMISES) {
            OBSTACLE = "the JVM's optimising compiler is off";
        } else {
            OBSTACLE = BYTES == 0 ? "the JVM uses no vector registers here" : null;
        }
    }

    private VectorSupport() {}

    private static int preferredBytes(Module module) {
        VectorSupport.class.getModule().addReads(module);
        try {
            Class<?> shape = Class.forName(PACKAGE + ".VectorShape");
            Object preferred = shape.getMethod("preferredShape").invoke(null);
            return (int) shape.getMethod("vectorBitSize").invoke(preferred) / 8;
        } catch (ReflectiveOperationException e) {
            System.getLogger("dev.weft").log(System.Logger.Level.WARNING, "cannot use the Vector API", e);
            return 0;
        }
    }
}
