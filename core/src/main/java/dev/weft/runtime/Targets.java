package dev.weft.runtime;

import dev.weft.WeftException;
import dev.weft.device.Gpu;
import dev.weft.target.Target;
import dev.weft.target.jvm.JvmTarget;
import dev.weft.target.x86.X86Target;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;

/** The targets, and the choice among them. */
public final class Targets {
    public static final String AUTO = "auto";

    /** Best first. The tests of each have passed on real hardware, which is what admits it to {@link #AUTO}. */
    public static final List<String> NAMES = List.of("avx512", "avx2", "jvm");

    /** Only a name chooses these. What they leave to the host runs on the best of {@link #NAMES}. */
    public static final List<String> GPUS = List.of("cuda", "opencl");

    private static final AtomicBoolean DENIAL_LOGGED = new AtomicBoolean();

    private Targets() {}

    /** The target of that name, whether or not it can run here. */
    public static Target named(String name) {
        return switch (name) {
            case "avx512" -> X86Target.avx512();
            case "avx2" -> X86Target.avx2();
            case "jvm" -> new JvmTarget();
            default ->
                throw new WeftException("unknown target \"" + name + "\"; choose " + AUTO + " or one of "
                        + String.join(", ", NAMES) + ", " + String.join(", ", GPUS));
        };
    }

    /** A target that can run here: the one named, or for {@link #AUTO} the best. */
    public static Target choose(String name) {
        List<String> obstacles = new ArrayList<>();
        for (String candidate : name.equals(AUTO) ? NAMES : List.of(name)) {
            Target target = named(candidate);
            if (target.obstacle() == null) {
                return target;
            }
            obstacles.add("target " + candidate + " cannot run here: " + target.obstacle());
        }
        throw new WeftException(String.join("; ", obstacles));
    }

    /** The same, and the first time that only a flag keeps {@link #AUTO} from machine code, it logs that. */
    static Target chooseForModel(String name) {
        Target target = choose(name);
        if (name.equals(AUTO) && target.callsJava() && X86Target.isDenied() && !DENIAL_LOGGED.getAndSet(true)) {
            Module module = Targets.class.getModule();
            System.getLogger("dev.weft")
                    .log(
                            System.Logger.Level.WARNING,
                            "native access is denied, so Weft uses the slower jvm target; for machine code, start the JVM with --enable-native-access="
                                    + (module.isNamed() ? module.getName() : "ALL-UNNAMED"));
        }
        return target;
    }

    /**
     * A few words on the device that one of {@link #GPUS} runs on.
     *
     * @throws WeftException if there is none, saying what to install
     */
    public static String describeGpu(String name) {
        Gpu gpu = Accelerator.driver(name).open();
        return gpu.name() + ", " + gpu.limits().multiprocessors() + " multiprocessors, "
                + (gpu.limits().memoryBytes() >> 20) + " MiB";
    }

    /** Those of {@link #NAMES} that can run here. */
    public static List<Target> usable() {
        List<Target> targets = new ArrayList<>();
        for (String name : NAMES) {
            Target target = named(name);
            if (target.obstacle() == null) {
                targets.add(target);
            }
        }
        return targets;
    }
}
