package dev.weft.profile;

import dev.weft.tensor.Tensor;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What the calls of one instruction with one set of shapes have in common, so that a trace holds it once. It is no
 * record, since a record's first {@code hashCode} takes longer than a whole run.
 */
final class Site {
    enum Kind {
        SUBGRAPH,
        JOB,
        /** A worker thread's part in a job. */
        WORKER,
        /** Work outside the bytecode. */
        SPAN,
        REGION
    }

    private static final long[] NO_SHAPES = {};

    final Kind kind;
    final int session;
    final int subgraph;
    final int index;
    final String name;
    /** A job's backend, the thread of a span, or the colour of a region. */
    final String place;
    /** For each tensor argument its position, its rank and its sizes. */
    final long[] shapes;
    /** Known once a call has reported them, which one that throws does not. No part of the identity. */
    @Nullable
    String origins;

    private Site(Kind kind, int session, int subgraph, int index, String name, String place, long[] shapes) {
        this.kind = kind;
        this.session = session;
        this.subgraph = subgraph;
        this.index = index;
        this.name = name;
        this.place = place;
        this.shapes = shapes;
    }

    static Site of(Subgraph subgraph) {
        return new Site(Kind.SUBGRAPH, subgraph.session(), subgraph.index(), 0, subgraph.name(), "", NO_SHAPES);
    }

    static Site of(Job job) {
        Subgraph subgraph = job.subgraph();
        long[] shapes = shapesOf(job.arguments());
        return new Site(Kind.JOB, subgraph.session(), subgraph.index(), job.index(), job.name(), job.backend(), shapes);
    }

    static Site of(Span span) {
        return new Site(Kind.SPAN, 0, 0, 0, span.name(), span.thread(), NO_SHAPES);
    }

    static Site of(Region region) {
        return new Site(Kind.REGION, 0, 0, 0, region.name(), region.colorText(), NO_SHAPES);
    }

    Site onWorker(String thread) {
        return new Site(Kind.WORKER, session, subgraph, index, name, thread, NO_SHAPES);
    }

    private static long[] shapesOf(List<@Nullable Object> arguments) {
        Object[] values = arguments.toArray();
        int length = 0;
        for (Object value : values) {
            if (value instanceof Tensor tensor) {
                length += 2 + tensor.rank();
            }
        }
        long[] shapes = new long[length];
        for (int position = 0, next = 0; next < length; position++) {
            if (values[position] instanceof Tensor tensor) {
                long[] sizes = tensor.shape();
                shapes[next++] = position;
                shapes[next++] = sizes.length;
                System.arraycopy(sizes, 0, shapes, next, sizes.length);
                next += sizes.length;
            }
        }
        return shapes;
    }

    /** Roughly the heap that it holds, with its entry in a hash table. */
    int bytes() {
        return 192 + Long.BYTES * shapes.length + Character.BYTES * (name.length() + place.length());
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof Site site
                && kind == site.kind
                && session == site.session
                && subgraph == site.subgraph
                && index == site.index
                && name.equals(site.name)
                && place.equals(site.place)
                && Arrays.equals(shapes, site.shapes);
    }

    @Override
    public int hashCode() {
        int hash = (session * 8191 + subgraph) * 8191 + index;
        hash = hash * 31 + name.hashCode();
        for (long size : shapes) {
            hash = hash * 8191 + (int) size;
        }
        return hash;
    }
}
