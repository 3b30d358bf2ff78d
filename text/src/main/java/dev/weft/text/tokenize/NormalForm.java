package dev.weft.text.tokenize;

import java.text.Normalizer.Form;
import java.util.HashMap;
import java.util.Map;
import java.util.TreeMap;

/** Unicode's normal forms: the JDK's, but for the characters that Hugging Face knows, and never in quadratic time. */
enum NormalForm implements Normalizer {
    NFC(Form.NFC, Form.NFD),
    NFD(Form.NFD, Form.NFD),
    NFKC(Form.NFKC, Form.NFKD),
    NFKD(Form.NFKD, Form.NFKD);

    /** The JDK orders marks by insertion, so longer runs of them are handed to it in order. */
    private static final int LONGEST_UNSORTED_RUN = 64;

    private final Form form;
    private final Form decomposition;

    NormalForm(Form form, Form decomposition) {
        this.form = form;
        this.decomposition = decomposition;
    }

    @Override
    public String apply(String text) {
        StringBuilder out = new StringBuilder(0);
        int done = 0;
        int marks = 0;
        boolean hasLongRun = false;
        for (int i = 0; i < text.length(); ) {
            int c = text.codePointAt(i);
            int next = i + Character.charCount(c);
            if (c < 0x300) {
                marks = 0;
            } else if (Unicode.isUnknownToNormalForms(c)) {
                out.append(normalize(text.substring(done, i), hasLongRun)).appendCodePoint(c);
                done = next;
                hasLongRun = false;
            } else {
                // Half-width kana's sound marks are letters that decompose to marks.
                marks = Unicode.isMark(c) || c == 0xFF9E || c == 0xFF9F ? marks + 1 : 0;
                hasLongRun |= marks > LONGEST_UNSORTED_RUN;
            }
            i = next;
        }
        String rest = normalize(text.substring(done), hasLongRun);
        return done == 0 ? rest : out.append(rest).toString();
    }

    private String normalize(String text, boolean hasLongRun) {
        return java.text.Normalizer.normalize(hasLongRun ? decomposeInOrder(text) : text, form);
    }

    /** A bucket sort of each run of marks. The JDK does not tell a mark's combining class, but shows their order. */
    private String decomposeInOrder(String text) {
        StringBuilder out = new StringBuilder(text.length());
        Map<Integer, StringBuilder> byClass = new TreeMap<>((a, b) -> swaps(a, b) ? 1 : swaps(b, a) ? -1 : 0);
        Map<Integer, StringBuilder> buckets = new HashMap<>();
        Runnable endRun = () -> byClass.values().forEach(bucket -> {
            out.append(bucket);
            bucket.setLength(0);
        });
        text.codePoints()
                .flatMap(c -> java.text.Normalizer.normalize(Character.toString(c), decomposition)
                        .codePoints())
                .forEachOrdered(c -> {
                    StringBuilder bucket = buckets.computeIfAbsent(
                            c, _ -> isStarter(c) ? null : byClass.computeIfAbsent(c, _ -> new StringBuilder()));
                    if (bucket == null) {
                        endRun.run();
                    }
                    (bucket == null ? out : bucket).appendCodePoint(c);
                });
        endRun.run();
        return out.toString();
    }

    /** U+0334 is of the lowest combining class but 0, and U+0345 of the highest. */
    private static boolean isStarter(int c) {
        return !Unicode.isMark(c) || !(swaps(c, 0x334) || swaps(0x345, c));
    }

    private static boolean swaps(int first, int second) {
        return !java.text.Normalizer.isNormalized(Character.toString(first) + Character.toString(second), Form.NFD);
    }
}
