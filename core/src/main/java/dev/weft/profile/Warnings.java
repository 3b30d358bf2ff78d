package dev.weft.profile;

/** Finds the logger only when there is something to say, because that is slow in a cold JVM. */
final class Warnings {
    private Warnings() {}

    static void log(String message) {
        System.getLogger("dev.weft.profile").log(System.Logger.Level.WARNING, message);
    }
}
