package dev.weft.spark;

import java.io.Serializable;
import java.util.Objects;
import java.util.UUID;
import org.apache.spark.SparkContext;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.broadcast.Broadcast;
import org.jspecify.annotations.Nullable;

/**
 * A model on the driver, which a transformer shares with its copies. It is compiled once and broadcast once in each
 * context. Spark removes the broadcast when this and the Datasets made with it have become garbage.
 */
final class Shipment {
    /**
     * What tasks carry in place of the model.
     *
     * @param name for logs
     */
    record Sent(String id, String name, String fileName, Broadcast<byte[][]> pieces) implements Serializable {
        ModelBytes fetch() {
            return new ModelBytes(fileName, pieces.value());
        }
    }

    private record Delivery(SparkContext context, Sent sent, ProfileAccumulator profiles) {}

    private final Source source;
    private @Nullable Compiled compiled;
    private @Nullable Ports ports;
    private @Nullable Delivery delivery;

    /** Without a compiled model, that is made when it is first needed. */
    Shipment(Source source, @Nullable Compiled compiled) {
        this.source = source;
        this.compiled = compiled;
    }

    synchronized boolean serves(Source wanted) {
        boolean tensors = compiled != null && compiled.text() == null;
        return tensors
                ? wanted.modelPath().equals(source.modelPath()) && wanted.tokenizerPath() == null
                : wanted.equals(source);
    }

    synchronized Compiled compiled() {
        if (compiled == null) {
            compiled = source.compile();
        }
        return compiled;
    }

    synchronized Ports ports() {
        if (ports == null) {
            ports = Ports.of(compiled().bytes());
        }
        return ports;
    }

    synchronized Sent send(SparkContext context) {
        if (delivery == null || !Objects.equals(delivery.context, context)) {
            ModelBytes bytes = compiled().bytes();
            Broadcast<byte[][]> pieces =
                    JavaSparkContext.fromSparkContext(context).broadcast(bytes.pieces);
            // Spark's pages would show the whole report of every task if the accumulator had a name.
            ProfileAccumulator profiles = new ProfileAccumulator();
            context.register(profiles);
            delivery = new Delivery(
                    context,
                    new Sent(UUID.randomUUID().toString(), source.modelPath(), bytes.fileName, pieces),
                    profiles);
        }
        return delivery.sent;
    }

    /** That of the context to which the model was last sent, or else an empty one. */
    synchronized ProfileAccumulator profiles() {
        return delivery == null ? new ProfileAccumulator() : delivery.profiles;
    }
}
