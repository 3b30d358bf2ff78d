package dev.weft.tc;

/** Phrases of the diagnostics. */
final class Words {
    private Words() {}

    static String count(int number, String noun) {
        return number + " " + noun + (number == 1 ? "" : "s");
    }
}
