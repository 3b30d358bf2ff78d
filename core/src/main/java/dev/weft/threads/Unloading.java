package dev.weft.threads;

import dev.weft.target.x86.X86Target;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.reflect.Proxy;
import java.lang.runtime.ObjectMethods;
import java.net.URL;
import java.net.URLClassLoader;
import java.util.List;

/** What is done when the last model has closed, so that Weft's class loader can be collected. */
final class Unloading {
    private Unloading() {}

    static void prepare() {
        X86Target.rest();
        ClassLoader own = Unloading.class.getClassLoader();
        if (own != null && !own.equals(ClassLoader.getSystemClassLoader())) {
            displaceRecords();
        }
    }

    /**
     * The JDK keeps a soft reference to the last record whose {@code equals} or {@code hashCode} it linked, which holds that
     * loader until the heap runs short. Linking them once more puts a class of an empty loader in its place.
     */
    private static void displaceRecords() {
        ClassLoader empty = new URLClassLoader(new URL[0], null);
        Class<?> standIn = Proxy.newProxyInstance(empty, new Class<?>[] {Runnable.class}, (_, _, _) -> null)
                .getClass();
        for (String method : List.of("equals", "hashCode")) {
            try {
                ObjectMethods.bootstrap(
                        MethodHandles.lookup(),
                        method,
                        MethodHandle.class,
                        standIn,
                        "itself",
                        MethodHandles.identity(standIn));
            } catch (Throwable refused) {
                System.getLogger("dev.weft")
                        .log(System.Logger.Level.DEBUG, "the JDK may keep Weft's class loader for a while", refused);
            }
        }
    }
}
