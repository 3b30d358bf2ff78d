package dev.weft.blueprint;

import dev.weft.WeftException;
import dev.weft.format.Block;
import dev.weft.format.Decoder;
import dev.weft.format.Encoder;
import dev.weft.fuse.Routine;
import dev.weft.graph.Assumption;
import dev.weft.graph.Atom;
import dev.weft.graph.ConstantData;
import dev.weft.graph.Formula;
import dev.weft.graph.Origin;
import dev.weft.schedule.ScheduleHints;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;

/** The saved form of a blueprint. A routine is spelled out at its first use, and numbered from then on. */
public final class BlueprintCodec {
    private final Decoder in;
    private final List<Atom.Symbol> symbols;
    private final List<Routine> routines = new ArrayList<>();
    private final List<Blueprint.Constant> constants = new ArrayList<>();

    private record Weight(long byteSize, ConstantData data) implements Block {
        @Override
        public void copyTo(MemorySegment destination) {
            data.copyTo(destination);
        }
    }

    private BlueprintCodec(Decoder in, List<Atom.Symbol> symbols) {
        this.in = in;
        this.symbols = symbols;
    }

    public static void write(Encoder out, Blueprint blueprint) {
        BoundaryCodec.write(out, blueprint.boundary());
        out.string(blueprint.hints().toString());
        int symbolCount = blueprint.boundary().symbols().size();
        FormulaCodec.write(
                out, blueprint.heap().subList(symbolCount, blueprint.heap().size()));
        IdentityHashMap<Routine, Integer> routines = new IdentityHashMap<>();
        out.number(blueprint.constants().size());
        for (Blueprint.Constant constant : blueprint.constants()) {
            out.flag(constant instanceof Blueprint.Computed);
            switch (constant) {
                case Blueprint.Stored stored -> out.block(new Weight(stored.byteSize(), stored.data()));
                case Blueprint.Computed computed -> write(out, computed.step(), routines);
            }
        }
        out.number(blueprint.launches().size());
        for (Blueprint.Step launch : blueprint.launches()) {
            write(out, launch, routines);
        }
        out.numbers(blueprint.results());
    }

    private static void write(Encoder out, Blueprint.Step step, IdentityHashMap<Routine, Integer> routines) {
        out.string(step.name());
        Integer earlier = routines.putIfAbsent(step.routine(), routines.size());
        out.number(earlier == null ? routines.size() - 1 : earlier);
        if (earlier == null) {
            RoutineCodec.write(out, step.routine());
        }
        out.number(step.origins().size());
        for (Origin origin : step.origins()) {
            OriginCodec.write(out, origin);
        }
        for (int constant : step.constants().values()) {
            out.number(constant);
        }
    }

    public static Blueprint read(Decoder in) {
        Boundary boundary;
        try {
            boundary = BoundaryCodec.read(in);
        } catch (WeftException | ArithmeticException fault) {
            throw Decoder.within("ports", fault);
        }
        return new BlueprintCodec(in, boundary.symbols()).readRest(boundary);
    }

    private Blueprint readRest(Boundary boundary) {
        String part = "sizes";
        try {
            ScheduleHints hints = ScheduleHints.parse(in.string());
            List<Formula> heap = readHeap(boundary);
            for (int left = in.count(); left > 0; left--) {
                part = "weight " + constants.size();
                constants.add(in.flag() ? readComputed() : readStored());
            }
            List<Blueprint.Step> launches = new ArrayList<>();
            Set<String> names = new HashSet<>();
            for (int left = in.count(); left > 0; left--) {
                part = "kernel " + launches.size();
                launches.add(readStep());
                Decoder.require(names.add(launches.getLast().name()), "an earlier kernel has its name");
            }
            part = "results";
            List<Integer> results = new ArrayList<>();
            for (int left = in.count(); left > 0; left--) {
                results.add(in.integer("a weight", 0, constants.size() - 1));
            }
            return new Blueprint(boundary, hints, heap, constants, launches, results);
        } catch (WeftException | ArithmeticException fault) {
            throw Decoder.within(part, fault);
        }
    }

    private List<Formula> readHeap(Boundary boundary) {
        List<Formula> heap = new ArrayList<>();
        for (Atom symbol : symbols) {
            heap.add(Formula.of(symbol));
        }
        heap.addAll(FormulaCodec.readList(in));
        List<Formula> sizes = new ArrayList<>(heap);
        for (Assumption assumption : boundary.assumptions()) {
            sizes.add(assumption.left());
            sizes.add(assumption.right());
        }
        Set<Atom> bound = new HashSet<>(symbols);
        for (Formula size : sizes) {
            Decoder.require(bound.containsAll(size.variables()), "a size uses a variable that no input binds");
        }
        return heap;
    }

    private Blueprint.Constant readStored() {
        Block block = in.block();
        return new Blueprint.Stored(block.byteSize(), block::copyTo);
    }

    private Blueprint.Constant readComputed() {
        Blueprint.Computed computed = new Blueprint.Computed(readStep());
        Routine routine = computed.step().routine();
        Decoder.require(
                routine.stages().size() <= 1
                        && routine.symbols().isEmpty()
                        && computed.step().constants().size() == routine.slots().size() - 1,
                "its routine cannot run at load");
        return computed;
    }

    private Blueprint.Step readStep() {
        String name = in.string();
        int number = in.integer("a routine's number", 0, routines.size());
        if (number == routines.size()) {
            routines.add(RoutineCodec.read(in, symbols));
        }
        Routine routine = routines.get(number);
        List<Origin> origins = new ArrayList<>();
        for (int left = in.count(); left > 0; left--) {
            origins.add(OriginCodec.read(in));
        }
        Decoder.require(!origins.isEmpty(), "it has no origin");
        SortedMap<Integer, Integer> bound = new TreeMap<>();
        for (int slot = 0; slot < routine.slots().size(); slot++) {
            if (routine.isConstant(slot)) {
                int constant = in.integer("a weight", 0, constants.size() - 1);
                Decoder.require(
                        routine.slots()
                                .get(slot)
                                .type()
                                .byteSize()
                                .is(constants.get(constant).byteSize()),
                        "a weight does not have the size of its slot");
                bound.put(slot, constant);
            }
        }
        return new Blueprint.Step(name, routine, origins, bound);
    }
}
