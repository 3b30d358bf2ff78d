package dev.weft.device;

import dev.weft.WeftException;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** The two ways to reach a GPU. Nothing native is loaded until a method asks for a device. */
public enum Driver {
    CUDA,
    OPENCL;

    private static final Map<Driver, Gpu> OPENED = new ConcurrentHashMap<>();

    /**
     * The chosen device, which is the same object on every call.
     *
     * @throws WeftException if there is none, saying what to install
     */
    public Gpu open() {
        return OPENED.computeIfAbsent(this, _ -> open(KernelCache.fromSettings()));
    }

    Gpu open(KernelCache cache) {
        int index = chosen(devices());
        Backend backend = switch (this) {
            case CUDA -> new Cuda(index);
            case OPENCL -> new OpenCl(index);
        };
        return new CheckedGpu(this, backend, cache);
    }

    /**
     * The names of the devices, at least one, with GPUs before other kinds. None is opened.
     *
     * @throws WeftException if there is none, saying what to install
     */
    public List<String> devices() {
        return switch (this) {
            case CUDA -> Cuda.names();
            case OPENCL -> OpenCl.names();
        };
    }

    String deviceSetting() {
        return "weft." + name().toLowerCase(Locale.ROOT) + ".device";
    }

    private int chosen(List<String> names) {
        return Settings.get(deviceSetting())
                .map(choice -> choose(names, choice))
                .orElse(0);
    }

    /** A number is a position in the list, and anything else is part of a name, in any case. */
    int choose(List<String> names, String choice) {
        String wanted = choice.strip().toLowerCase(Locale.ROOT);
        boolean isPosition = wanted.matches("[0-9]{1,2}");
        for (int i = 0; i < names.size(); i++) {
            if (isPosition
                    ? Integer.parseInt(wanted) == i
                    : names.get(i).toLowerCase(Locale.ROOT).contains(wanted)) {
                return i;
            }
        }
        throw new WeftException(Settings.variable(deviceSetting()) + " or -D" + deviceSetting() + " asks for '" + choice
                + "', but the devices are "
                + IntStream.range(0, names.size())
                        .mapToObj(i -> i + ": " + names.get(i))
                        .collect(Collectors.joining("; ")));
    }
}
