package dev.weft.text.tokenize;

import java.util.Arrays;
import java.util.BitSet;
import java.util.List;

/** BPE's rules: which neighbouring tokens become which, and in what order. */
final class Merges {
    private static final long FREE = -1;
    private static final int JUNCTION_BITS = 20;

    private final Vocabulary vocabulary;
    /** A hash table from two ids to the rank of their rule. */
    private final long[] pairs;

    private final int[] ranks;
    private final int[] resultByRank;
    /** Hashes of the two characters that meet in some rule. */
    private final BitSet junctions = new BitSet(1 << JUNCTION_BITS);

    /** Reads rules written as "a b" or as ["a", "b"]. The right token loses its {@code prefix} in the result. */
    Merges(Json json, Vocabulary vocabulary, String prefix) {
        this.vocabulary = vocabulary;
        List<Json> rules = json.list();
        pairs = new long[4 * Integer.highestOneBit(rules.size() + 1)];
        Arrays.fill(pairs, FREE);
        ranks = new int[pairs.length];
        resultByRank = new int[rules.size()];
        for (int rank = 0; rank < rules.size(); rank++) {
            Json rule = rules.get(rank);
            if (rule.isText() && rule.text().startsWith("#version")) {
                continue;
            }
            String[] sides = rule.isText()
                    ? rule.text().split(" ", -1)
                    : new String[] {
                        rule.pair().getFirst().text(), rule.pair().getLast().text()
                    };
            if (sides.length != 2 || sides[1].length() < prefix.length()) {
                throw rule.expected("two tokens");
            }
            int left = vocabulary.require(sides[0], rule);
            int right = vocabulary.require(sides[1], rule);
            resultByRank[rank] = vocabulary.require(sides[0].concat(sides[1].substring(prefix.length())), rule);
            int slot = slot(pair(left, right));
            pairs[slot] = pair(left, right);
            ranks[slot] = rank;
            junctions.set(junction(left, right));
        }
    }

    /** The rank of the rule for two tokens, or -1. */
    int rank(int left, int right) {
        int slot = slot(pair(left, right));
        return pairs[slot] == FREE ? -1 : ranks[slot];
    }

    int result(int rank) {
        return resultByRank[rank];
    }

    /**
     * False if no rule joins a token that ends as {@code left} does to one that begins as {@code right} does. Merging
     * keeps those two characters, so what lies on either side can then be merged alone.
     */
    boolean mayJoin(int left, int right) {
        return junctions.get(junction(left, right));
    }

    private int junction(int left, int right) {
        String before = vocabulary.text(left);
        String after = vocabulary.text(right);
        int last = before.isEmpty() ? 0 : before.charAt(before.length() - 1);
        int first = after.isEmpty() ? 0 : after.charAt(0);
        return ((last << Character.SIZE | first) * 0x9E3779B9) >>> (Integer.SIZE - JUNCTION_BITS);
    }

    private static long pair(int left, int right) {
        return (long) left << Integer.SIZE | right;
    }

    private int slot(long pair) {
        int mask = pairs.length - 1;
        int slot = (int) ((pair * 0x9E3779B97F4A7C15L) >>> Long.numberOfLeadingZeros(mask));
        while (pairs[slot] != FREE && pairs[slot] != pair) {
            slot = (slot + 1) & mask;
        }
        return slot;
    }
}
