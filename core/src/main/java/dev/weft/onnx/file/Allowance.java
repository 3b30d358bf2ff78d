package dev.weft.onnx.file;

import dev.weft.WeftException;

/**
 * How much more of a model may be read. A few bytes of a file can stand for kilobytes of objects, so the reader keeps
 * an estimate of the heap that loading will need, and stops before that runs out.
 */
final class Allowance {
    /** The largest exported language models have some tens of thousands. */
    static final int MAXIMUM_NODES = 1_000_000;

    /** What the cheapest nodes hold at the peak of loading, beyond their names and attributes. */
    private static final int NODE_BYTES = 900;

    private final long heapBytes = Runtime.getRuntime().maxMemory();
    private long spentBytes;
    private int nodes;

    void countNode() {
        if (nodes++ == MAXIMUM_NODES) {
            throw new WeftException("the model has more than " + MAXIMUM_NODES + " nodes");
        }
        spend(NODE_BYTES);
    }

    void spend(long bytes) {
        spentBytes += bytes;
        if (spentBytes > heapBytes / 4 * 3) {
            throw new WeftException(
                    "the model's graph, with " + nodes + " nodes so far, is beyond the limit that a heap of "
                            + (heapBytes >> 20) + " MiB sets; raise -Xmx");
        }
    }

    String spendOn(String text) {
        spend(48L + text.length());
        return text;
    }
}
