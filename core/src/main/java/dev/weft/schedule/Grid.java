package dev.weft.schedule;

import dev.weft.fuse.Routine;
import dev.weft.graph.Atom;
import dev.weft.graph.Formula;
import dev.weft.graph.Operator;
import dev.weft.kernel.GridKernel;
import dev.weft.kernel.GridMachine;
import dev.weft.kernel.Kernel;
import dev.weft.kernel.Machine;
import dev.weft.kernel.TileShape;
import dev.weft.tensor.DataType;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Consumer;

/** A {@link GridPlan} under construction: its passes, its scratch memory, and the parameters that were asked for. */
final class Grid {
    static final int WARP = 32;

    /** Enough warps to hide latency with a few blocks on each multiprocessor, and few enough for any register count. */
    static final int USUAL_THREADS = 256;

    /** Far more than run at once, and with the most threads still a 31-bit count. */
    private static final long MOST_BLOCKS = 1 << 20;

    /** A whole transaction of the memory. */
    private static final int SCRATCH_ALIGNMENT = 128;

    /** What a size is taken to be where a choice cannot wait for it. */
    private static final long GUESSED_SIZE = 128;

    final GridMachine machine;
    final Routine routine;

    /** The parameters that were asked for, each with the largest value that makes a difference. */
    final List<Map.Entry<Parameter, Formula>> choices = new ArrayList<>();

    private final ScheduleHints hints;
    private final List<Atom> sizes;
    private final List<GridPlan.Launch> passes = new ArrayList<>();
    private final Set<Integer> buffers = new TreeSet<>();
    private List<Failure> failures = List.of();
    private Formula scratchLines = Formula.ZERO;
    private Formula mostScratchLines = Formula.ZERO;

    /** 1 at the sizes for which the next passes are meant, and otherwise 0. */
    private Formula applies = Formula.ONE;

    Grid(Routine routine, GridMachine machine, ScheduleHints hints) {
        this.routine = routine;
        this.machine = machine;
        this.hints = hints;
        this.sizes = routine.symbols();
    }

    /**
     * Declares a parameter, so that the tuner searches it, and gives its value. Every value from 1 up must be right.
     *
     * @param largest beyond which a value changes nothing, such as the extent that it cuts
     * @param usual what it is without a hint
     */
    long choose(Parameter parameter, Formula largest, long usual) {
        choices.add(Map.entry(parameter, largest));
        long hint = hints.get(parameter);
        return hint == 0 ? usual : largest.isConstant() ? Math.min(hint, Math.max(1, largest.constant())) : hint;
    }

    /** Declares a switch, and tells whether it is on. */
    boolean allows(Parameter feature) {
        return choose(feature, Formula.ONE, 0) != Parameter.OFF;
    }

    /** The most threads that a block may have. It need not be a power of two, and may be 1. */
    int threads(int usual) {
        int most = machine.maximumThreads();
        return (int) choose(Parameter.THREADS, Formula.of(most), Math.min(usual, most));
    }

    /** The most shared memory that a block may use, which may be none. */
    long sharedBytes() {
        long asked = hints.values().getOrDefault(Parameter.BYTES, Long.MAX_VALUE);
        return allows(Parameter.SHARED) ? Math.min(asked, machine.sharedBytes()) : 0;
    }

    /** Reserves elements of the scratch memory, and gives the offset of the first. */
    Formula scratch(DataType type, Formula elements) {
        int perLine = SCRATCH_ALIGNMENT / type.bytes();
        Formula offset = scratchLines.times(perLine);
        scratchLines = scratchLines.plus(elements.dividedUp(perLine));
        return offset;
    }

    /**
     * Lets the sizes of each run choose between two schedules: the first if {@code left <= right}. One that can never be
     * chosen is not made. The scratch memory that either reserves is free again afterwards.
     */
    void ifAtMost(Formula left, Formula right, Runnable then, Runnable otherwise) {
        Formula holds = atMost(left, right);
        when(holds, then);
        when(Formula.ONE.minus(holds), otherwise);
    }

    /** 1 if {@code left <= right}, and otherwise 0. */
    static Formula atMost(Formula left, Formula right) {
        return right.minus(left).plus(1).max(Formula.ZERO).min(Formula.ONE);
    }

    private void when(Formula flag, Runnable body) {
        if (flag.is(0)) {
            return;
        }
        Formula outer = applies;
        Formula reserved = scratchLines;
        applies = outer.min(flag);
        body.run();
        mostScratchLines = mostScratchLines.max(applies.times(scratchLines));
        scratchLines = reserved;
        applies = outer;
    }

    /** Adds a kernel, which sees all that earlier ones wrote. The body calls {@link GridLoops#forEachTile} once. */
    void pass(String name, int threads, Consumer<GridLoops> body) {
        Loops loops = new Loops(new Scalar(), hints, 1, routine.slots().size(), 0, sizes);
        failures.forEach(loops::status);
        GridLoops block = new GridLoops(this, loops, threads);
        body.accept(block);
        Plan plan = loops.finish(name, Formula.ZERO, List.of());
        failures = plan.failures();
        buffers.addAll(plan.buffers());
        Formula blocks = block.blocks();
        Narrowing narrow = new Narrowing(plan.kernel(), threads, blocks.isConstant() ? blocks.constant() : MOST_BLOCKS);
        Formula small = narrow.holds(sizes);
        add(narrow.kernel(), block, small, "");
        add(plan.kernel(), block, Formula.ONE.minus(small), ", in place of the one above where indices need 64 bits");
    }

    private void add(Kernel kernel, GridLoops block, Formula flag, String remark) {
        Formula blocks = applies.times(flag).times(block.blocks());
        if (!blocks.is(0)) {
            String summary = block.blocks() + " blocks of " + block.threads + " threads"
                    + (applies.is(1) ? "" : " unless " + applies + " is 0") + remark;
            passes.add(
                    new GridPlan.Launch(new GridKernel(kernel, block.threads, block.sharedBytes()), blocks, summary));
        }
    }

    /** The most blocks among which so many tiles are shared. */
    long mostBlocks(Formula tiles) {
        return Math.min(choose(Parameter.BLOCKS, tiles, MOST_BLOCKS), MOST_BLOCKS);
    }

    /** The value of a formula of sizes, or a likely one. */
    static long guess(Formula formula) {
        try {
            return Math.max(0, formula.evaluate(_ -> GUESSED_SIZE));
        } catch (ArithmeticException overflow) {
            return Integer.MAX_VALUE;
        }
    }

    GridPlan finish() {
        Formula bytes = mostScratchLines.max(scratchLines).times(SCRATCH_ALIGNMENT);
        return new GridPlan(sizes, List.copyOf(passes), bytes, buffers, failures);
    }

    /** One thread, as the emitters that the CPU's templates share see it. */
    private static final class Scalar implements Machine {
        @Override
        public int vectorBytes() {
            return 0;
        }

        @Override
        public boolean hasVector(DataType type, int lanes) {
            return false;
        }

        @Override
        public boolean hasVectorOperator(Operator operator, DataType from, DataType to) {
            return false;
        }

        @Override
        public boolean callsJava() {
            return false;
        }

        @Override
        public TileShape tile(DataType type, long columns) {
            return new TileShape(1, 1, 1);
        }

        @Override
        public int transposeSize(DataType type) {
            return 0;
        }
    }
}
