package dev.weft.flow;

import dev.weft.graph.Origin;
import dev.weft.onnx.Support.Resolved;
import dev.weft.onnx.host.Guess;
import dev.weft.proto.TensorProto;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/** One step of a procedure. Each value has a name that no other has, in any block; an empty name is one left out. */
sealed interface Statement {
    /** The values from outside it that it or its blocks read. */
    List<String> reads();

    List<String> outputs();

    /** What tells it from all others: the first of its outputs. */
    default String key() {
        for (String output : outputs()) {
            if (!output.isEmpty()) {
                return output;
            }
        }
        return "";
    }

    /** An initialiser. */
    record Stored(String name, TensorProto tensor) implements Statement {
        @Override
        public List<String> reads() {
            return List.of();
        }

        @Override
        public List<String> outputs() {
            return List.of(name);
        }
    }

    /** A node without subgraphs. Once blocks are partitioned, those that remain in them run on the host. */
    record Operation(Resolved resolved) implements Statement {
        @Override
        public List<String> reads() {
            return given(resolved.node().inputs());
        }

        @Override
        public List<String> outputs() {
            return resolved.node().outputs();
        }
    }

    /** Dense statements that are compiled together. */
    record Compiled(Region region) implements Statement {
        @Override
        public List<String> reads() {
            return region.inputs;
        }

        @Override
        public List<String> outputs() {
            return region.outputs;
        }
    }

    /** Its outputs are the results of one of the blocks. */
    record Branch(Origin.OnnxNode origin, String condition, Block whenTrue, Block whenFalse, List<String> outputs)
            implements Statement {
        @Override
        public List<String> reads() {
            Set<String> names = new LinkedHashSet<>(List.of(condition));
            names.addAll(whenTrue.captures());
            names.addAll(whenFalse.captures());
            return List.copyOf(names);
        }
    }

    /**
     * Every kind of loop. The body's results, and likewise the outputs, are the carried values and then the collected.
     *
     * @param limit the most trips; if it is left out, the length of the scanned values
     * @param conditional whether the first carried value says if the loop goes on
     * @param counter what the body calls the number of the trip, from 0
     */
    record Repeat(
            Origin.OnnxNode origin,
            String limit,
            boolean conditional,
            String counter,
            List<Carried> carried,
            List<Scanned> scanned,
            List<Collected> collected,
            Block body,
            List<String> outputs)
            implements Statement {
        /** The body knows it by the name. */
        record Carried(String initial, String name) {}

        /** The body sees one part of the source in each trip, by the name. */
        record Scanned(String source, String name, Order order) {}

        /** The declaration gives the result its type if there is no trip and nothing better is known. */
        record Collected(Order order, Guess declared) {}

        /** How the parts make a whole: as rows along a first axis, or as a sequence. */
        enum Order {
            FORWARD,
            BACKWARD,
            SEQUENCE
        }

        @Override
        public List<String> reads() {
            Set<String> names = new LinkedHashSet<>(body.captures());
            names.add(limit);
            for (Carried value : carried) {
                names.remove(value.name);
                names.add(value.initial);
            }
            for (Scanned value : scanned) {
                names.remove(value.name);
                names.add(value.source);
            }
            names.remove(counter);
            return given(new ArrayList<>(names));
        }

        Repeat with(Block newBody) {
            return new Repeat(origin, limit, conditional, counter, carried, scanned, collected, newBody, outputs);
        }
    }

    private static List<String> given(List<String> names) {
        if (!names.contains("")) {
            return names;
        }
        List<String> present = new ArrayList<>(names);
        present.removeAll(List.of(""));
        return present;
    }
}
