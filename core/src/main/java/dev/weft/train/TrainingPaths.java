package dev.weft.train;

import dev.weft.WeftException;

/**
 * Folders for a callback's files, so that trainers and models that share a root keep apart. Each path ends in a slash, an
 * empty root means {@code ./}, and nothing is created. A name that could lead out of the root is refused.
 */
public final class TrainingPaths {
    private TrainingPaths() {}

    /** {@code <root>/<trainer>/} */
    public static String multiTrainerPath(Training training, String root) {
        String base = root.isEmpty() ? "./" : root.endsWith("/") ? root : root + "/";
        return base + folder("trainer", training.trainerName());
    }

    /** {@code <root>/<trainer>/<model>/} */
    public static String multiTrainerModelPath(Training training, String root) {
        return multiTrainerPath(training, root) + folder("model", training.modelName());
    }

    /** {@code <root>/<trainer>/sgd.<mode>.epoch.<E>.step.<S>/<model>/}, for the current execution context. */
    public static String multiTrainerEcModelPath(Training training, String root) {
        ExecutionContext context = training.context();
        return multiTrainerPath(training, root) + "sgd." + context.mode() + ".epoch." + context.epoch() + ".step."
                + context.step() + "/" + folder("model", training.modelName());
    }

    private static String folder(String kind, String name) {
        if (!name.matches("(?!\\.\\.?\\z)[^/\\\\\\p{Cc}]+")) {
            throw new WeftException("the " + kind + "'s name \"" + name + "\" cannot be the name of a folder");
        }
        return name + "/";
    }
}
