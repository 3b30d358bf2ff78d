package dev.weft.profile;

import dev.weft.WeftException;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;

/**
 * Where work is timed. It prints as its type and number joined: {@code cpu0}.
 *
 * @param type the kind of device, such as {@code cpu}
 * @param id which one of that kind, from 0
 */
public record DeviceId(String type, int id) {
    public static final DeviceId CPU = new DeviceId("cpu", 0);

    private static final Map<String, Consumer<DeviceId>> WAITS = new ConcurrentHashMap<>();

    public DeviceId {
        if (type.isEmpty() || id < 0) {
            throw new WeftException("a device needs a type and a number from 0, but got '" + type + "' and " + id);
        }
    }

    /** Says how to wait for the queued work of devices of this type, in place of what was said before. */
    public static void registerWait(String type, Consumer<DeviceId> wait) {
        WAITS.put(type, wait);
    }

    /** Returns when the device's queued work is done; at once for a type that has no queue. */
    public void awaitIdle() {
        Consumer<DeviceId> wait = WAITS.get(type);
        if (wait != null) {
            wait.accept(this);
        }
    }

    boolean isCpu() {
        return type.equals(CPU.type);
    }

    @Override
    public String toString() {
        return type + id;
    }
}
