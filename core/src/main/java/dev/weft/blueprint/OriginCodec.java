package dev.weft.blueprint;

import dev.weft.format.Decoder;
import dev.weft.format.Encoder;
import dev.weft.graph.Origin;

/** The saved form of origins. */
final class OriginCodec {
    private static final int SOURCE = 0;
    private static final int ONNX_NODE = 1;

    private OriginCodec() {}

    static void write(Encoder out, Origin origin) {
        switch (origin) {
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
                out.number(ONNX_NODE);
                out.string(node.name());
                out.string(node.operator());
                out.number(node.index());
            }
        }
    }

    static Origin read(Decoder in) {
        return in.integer("the tag of an origin", SOURCE, ONNX_NODE) == SOURCE
                ? new Origin.Source(
                        in.string(), in.integer("a line"), in.integer("a column", 1, Integer.MAX_VALUE), in.string())
                : new Origin.OnnxNode(in.string(), in.string(), in.integer("a node's position"));
    }
}
