package dev.weft.blueprint;

import dev.weft.WeftException;
import dev.weft.format.Decoder;
import dev.weft.format.Encoder;
import dev.weft.graph.Primitive;
import dev.weft.graph.Reducer;

/** The saved form of a primitive: its kind, and then its fields in order. */
final class PrimitiveCodec {
    private PrimitiveCodec() {}

    static void write(Encoder out, Primitive primitive) {
        out.string(primitive.kind());
        switch (primitive) {
            case Primitive.Scan scan -> {
                out.name(scan.reducer());
                out.flag(scan.exclusive());
                out.flag(scan.reverse());
            }
            case Primitive.Scatter scatter -> {
                Reducer reducer = scatter.reducer();
                out.flag(reducer != null);
                if (reducer != null) {
                    out.name(reducer);
                }
                OriginCodec.write(out, scatter.origin());
            }
            case Primitive.Sort sort -> out.flag(sort.descending());
            case Primitive.Random random -> {
                Integer seed = random.seed();
                out.flag(random.normal());
                out.flag(seed != null);
                if (seed != null) {
                    out.number(seed);
                }
                OriginCodec.write(out, random.origin());
            }
        }
    }

    static Primitive read(Decoder in) {
        String kind = in.string();
        return switch (kind) {
            case "scan" -> new Primitive.Scan(in.name("reducer", Reducer.values()), in.flag(), in.flag());
            case "scatter" ->
                new Primitive.Scatter(in.flag() ? in.name("reducer", Reducer.values()) : null, OriginCodec.read(in));
            case "sort" -> new Primitive.Sort(in.flag());
            case "random" ->
                new Primitive.Random(in.flag(), in.flag() ? in.integer("a seed") : null, OriginCodec.read(in));
            default -> throw new WeftException("this release knows no primitive \"" + kind + "\"");
        };
    }
}
