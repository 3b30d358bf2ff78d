package dev.weft.device;

import java.util.Locale;
import java.util.Optional;

/** What describes the machine rather than a model: a system property, or else the variable of the same words. */
final class Settings {
    static final String CUDA_HOME = "weft.cuda.home";
    static final String KERNEL_CACHE = "weft.kernel.cache";

    private Settings() {}

    static Optional<String> get(String property) {
        return Optional.ofNullable(System.getProperty(property))
                .filter(value -> !value.isBlank())
                .or(() -> environment(variable(property)));
    }

    static Optional<String> environment(String variable) {
        return Optional.ofNullable(System.getenv(variable)).filter(value -> !value.isBlank());
    }

    static String variable(String property) {
        return property.toUpperCase(Locale.ROOT).replace('.', '_');
    }
}
