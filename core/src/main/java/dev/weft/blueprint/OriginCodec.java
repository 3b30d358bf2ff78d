package dev.weft.blueprint;

import dev.weft.format.Decoder;
import dev.weft.format.Encoder;
import dev.weft.graph.Origin;

/** The saved form of origins. */
final class OriginCodec {
    private static final int SOURCE = 0;
    private static final int ONNX_NODE = 1;
    private static final int INNER_NODE = 2;
    private static final int GRADIENT = 3;

    /** More than the importer lets functions and subgraphs nest together. */
    private static final int MAXIMUM_DEPTH = 256;

    private OriginCodec() {}

    static void write(Encoder out, Origin origin) {
        switch (origin) {
            case Origin.Gradient gradient -> {
                out.number(GRADIENT);
                write(out, gradient.forward());
            }
            case Origin.Source source -> {
                out.number(SOURCE);
                // Without its folders, so that the bytes do not depend on where the source lay.
                String file = source.file();
                out.string(file.substring(Math.max(file.lastIndexOf('/'), file.lastIndexOf('\\')) + 1));
                out.number(source.line());
                out.number(source.column());
                out.string(source.text());
            }
            case Origin.OnnxNode node -> {
                Origin.OnnxNode within = node.within();
                out.number(within == null ? ONNX_NODE : INNER_NODE);
                out.string(node.name());
                out.string(node.operator());
                out.number(node.index());
                if (within != null) {
                    write(out, within);
                }
            }
        }
    }

    static Origin read(Decoder in) {
        int tag = in.integer("the tag of an origin", SOURCE, GRADIENT);
        return tag == GRADIENT
                ? new Origin.Gradient(forward(in, in.integer("the tag of an origin", SOURCE, INNER_NODE)))
                : forward(in, tag);
    }

    private static Origin forward(Decoder in, int tag) {
        return tag == SOURCE
                ? new Origin.Source(
                        in.string(), in.integer("a line"), in.integer("a column", 1, Integer.MAX_VALUE), in.string())
                : node(in, tag, 0);
    }

    private static Origin.OnnxNode node(Decoder in, int tag, int depth) {
        Decoder.require(depth <= MAXIMUM_DEPTH, "an origin nests more than " + MAXIMUM_DEPTH + " deep");
        return new Origin.OnnxNode(
                in.string(),
                in.string(),
                in.integer("a node's position"),
                tag == ONNX_NODE
                        ? null
                        : node(in, in.integer("the tag of an origin", ONNX_NODE, INNER_NODE), depth + 1));
    }
}
