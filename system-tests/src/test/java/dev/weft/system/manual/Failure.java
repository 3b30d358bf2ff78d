package dev.weft.system.manual;

/** A fault of an example, whose message begins with the page and the line. */
final class Failure extends RuntimeException {
    private static final long serialVersionUID = 1;

    Failure(String message) {
        super(message);
    }
}
