package dev.weft.text.tokenize;

import dev.weft.WeftException;
import java.util.Arrays;

/**
 * Strings with a number each, searched a character at a time without making substrings. All edges lie in one hash
 * table, so that a step costs about one cache miss however large the alphabet. It is filled once and then only read.
 */
final class Trie {
    static final int ROOT = 0;
    static final int NONE = -1;

    private static final int NODE_BITS = 24;
    private static final int NODE_MASK = (1 << NODE_BITS) - 1;

    /** From the top: parent (24 bits), character (16), child (24). No edge leads to the root, so 0 is free. */
    private long[] edges = new long[256];

    private int[] values = {NONE};
    private int nodes = 1;

    void put(String key, int value) {
        int node = ROOT;
        for (int i = 0; i < key.length(); i++) {
            int child = step(node, key.charAt(i));
            node = child == NONE ? addChild(node, key.charAt(i)) : child;
        }
        values[node] = value;
    }

    /** The child of a node, or {@link #NONE}. */
    int step(int node, char c) {
        long key = (long) node << Character.SIZE | c;
        long edge = edges[slot(key)];
        return edge == 0 ? NONE : (int) edge & NODE_MASK;
    }

    /** The node that a stretch of text leads to; {@link #NONE} leads to itself. */
    int walk(int from, String text, int start, int end) {
        int node = from;
        for (int i = start; i < end && node != NONE; i++) {
            node = step(node, text.charAt(i));
        }
        return node;
    }

    int walk(int from, String text) {
        return walk(from, text, 0, text.length());
    }

    /** The number of the string that ends at a node, or {@link #NONE}. */
    int value(int node) {
        return node == NONE ? NONE : values[node];
    }

    int get(String key) {
        return value(walk(ROOT, key));
    }

    private int slot(long key) {
        int mask = edges.length - 1;
        int slot = (int) ((key * 0x9E3779B97F4A7C15L) >>> Long.numberOfLeadingZeros(mask));
        while (edges[slot] != 0 && edges[slot] >>> NODE_BITS != key) {
            slot = (slot + 1) & mask;
        }
        return slot;
    }

    private int addChild(int parent, char c) {
        if (nodes > NODE_MASK) {
            throw new WeftException("the tokenizer's vocabulary has more than " + NODE_MASK + " distinct prefixes");
        }
        if (nodes == values.length) {
            values = Arrays.copyOf(values, 2 * nodes);
        }
        if (2 * nodes > edges.length) {
            long[] old = edges;
            edges = new long[2 * old.length];
            for (long edge : old) {
                if (edge != 0) {
                    edges[slot(edge >>> NODE_BITS)] = edge;
                }
            }
        }
        long key = (long) parent << Character.SIZE | c;
        edges[slot(key)] = key << NODE_BITS | nodes;
        values[nodes] = NONE;
        return nodes++;
    }
}
