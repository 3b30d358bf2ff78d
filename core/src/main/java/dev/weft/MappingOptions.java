package dev.weft;

import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Hints for how {@link CompilationUnit#compile} generates code. They never change what a program means. A value is
 * immutable: start from a preset, and each setter returns a changed copy or throws a {@link WeftException}.
 *
 * <p>A preset's own values are meant for a GPU, so on the CPU the compiler makes each choice itself until its setter is
 * called. Every preset therefore runs at full speed. A setter that says nothing of the CPU has no effect there.
 *
 * <p>On a GPU a preset's tile, threads, blocks and unroll factor apply, except that {@link #naive} leaves them to the
 * compiler. Shared and private memory are used until they are turned off. Threads and blocks count by their product.
 */
public final class MappingOptions {
    /** How much is fused. */
    public enum FusionStrategy {
        /** All that can be. */
        MAX,
        /** As long as three parallel loops remain. On the CPU this is the same as {@link #MAX}. */
        PRESERVE_3_COINCIDENT,
        /** Nothing. */
        MIN
    }

    static final List<FusionStrategy> STRATEGIES = List.of(FusionStrategy.values());

    private final String preset;
    private final Map<MappingSetting, List<Long>> presetValues;
    private final Map<MappingSetting, List<Long>> changes;

    private MappingOptions(
            String preset, Map<MappingSetting, List<Long>> presetValues, Map<MappingSetting, List<Long>> changes) {
        this.preset = preset;
        this.presetValues = presetValues;
        this.changes = changes;
    }

    /** Leaves all choices to the compiler. Its getters give tiles of 32, 32, 32; threads 32, 8; blocks 256, 256. */
    public static MappingOptions naive() {
        return base().tile(32, 32, 32).mapToThreads(32, 8).mapToBlocks(256, 256).asPreset("naive");
    }

    /** One GPU thread. For one CPU thread, see {@code Options.withThreads}. */
    public static MappingOptions singleThread() {
        return base().tile(1).mapToThreads(1).mapToBlocks(1).asPreset("singleThread");
    }

    /** Tiles of 32, 32, 32; threads 32, 4, 4; blocks 100, 100, 100; unrolled by 128. */
    public static MappingOptions pointwise() {
        return base().tile(32, 32, 32)
                .mapToThreads(32, 4, 4)
                .mapToBlocks(100, 100, 100)
                .unroll(128)
                .asPreset("pointwise");
    }

    /** Tiles of 1; 128 threads; 128 blocks; the most outer fusion. */
    public static MappingOptions mlp() {
        return base().tile(1)
                .mapToThreads(128)
                .mapToBlocks(128)
                .outerScheduleFusionStrategy(FusionStrategy.MAX)
                .asPreset("mlp");
    }

    /** Tiles of 4, 8, 8, 8; threads 4, 16, 4; blocks 256, 256, 256. */
    public static MappingOptions convolution() {
        return base().tile(4, 8, 8, 8)
                .mapToThreads(4, 16, 4)
                .mapToBlocks(256, 256, 256)
                .asPreset("convolution");
    }

    /** Tiles of 1, 1; threads 4, 16, 4; blocks 256, 256. */
    public static MappingOptions groupConvolution() {
        return base().tile(1, 1).mapToThreads(4, 16, 4).mapToBlocks(256, 256).asPreset("groupConvolution");
    }

    private static MappingOptions base() {
        return new MappingOptions("", Map.of(), Map.of())
                .scheduleFusionStrategy(FusionStrategy.PRESERVE_3_COINCIDENT)
                .outerSchedulePositiveOrthant(true)
                .intraTileSchedulePositiveOrthant(true)
                .unroll(1);
    }

    private MappingOptions asPreset(String name) {
        return new MappingOptions(name, changes, Map.of());
    }

    /** Reads what {@link #toString} wrote: a preset's name, then any number of {@code option=value}. */
    public static MappingOptions parse(String text) {
        String[] words = text.strip().split("\\s+", -1);
        MappingOptions options = presetNamed(words[0]);
        for (String word : List.of(words).subList(1, words.length)) {
            int equals = word.indexOf('=');
            if (equals < 0) {
                throw new WeftException("expected option=value in the mapping options, but found '" + word + "'");
            }
            MappingSetting setting = MappingSetting.named(word.substring(0, equals));
            options = options.with(setting, setting.parse(word.substring(equals + 1)));
        }
        return options;
    }

    private static MappingOptions presetNamed(String name) {
        List<String> names = new ArrayList<>();
        for (MappingOptions options :
                List.of(naive(), singleThread(), pointwise(), mlp(), convolution(), groupConvolution())) {
            if (options.preset.equals(name)) {
                return options;
            }
            names.add(options.preset);
        }
        throw new WeftException("mapping options start with one of the presets " + names + ", not with '" + name + "'");
    }

    /** Tile sizes: a tile's rows, and a product's columns and depth; 0 leaves one to the compiler. */
    public MappingOptions tile(long... sizes) {
        return with(MappingSetting.TILE, sizes);
    }

    public List<Long> tileSizes() {
        return values(MappingSetting.TILE);
    }

    /** The most copies of an inner loop's body. There are never more than 8. */
    public MappingOptions unroll(int copies) {
        return with(MappingSetting.UNROLL, copies);
    }

    public int unroll() {
        return (int) value(MappingSetting.UNROLL);
    }

    /** Sets both fusion strategies. */
    public MappingOptions scheduleFusionStrategy(FusionStrategy strategy) {
        return outerScheduleFusionStrategy(strategy).intraTileScheduleFusionStrategy(strategy);
    }

    /** How much is fused before tiling. On the CPU, {@code MIN} gives each statement a kernel. */
    public MappingOptions outerScheduleFusionStrategy(FusionStrategy strategy) {
        return with(MappingSetting.OUTER_FUSION, STRATEGIES.indexOf(strategy));
    }

    public FusionStrategy outerScheduleFusionStrategy() {
        return STRATEGIES.get((int) value(MappingSetting.OUTER_FUSION));
    }

    /** How much is fused inside a tile. On the CPU, {@code MIN} keeps two reductions out of one kernel. */
    public MappingOptions intraTileScheduleFusionStrategy(FusionStrategy strategy) {
        return with(MappingSetting.INTRA_TILE_FUSION, STRATEGIES.indexOf(strategy));
    }

    public FusionStrategy intraTileScheduleFusionStrategy() {
        return STRATEGIES.get((int) value(MappingSetting.INTRA_TILE_FUSION));
    }

    /** A GPU's grid: one to three sizes, the first below 2^31 and the others at most 65535. The CPU cuts the rows into as many blocks as their product, unless {@link #tile} gives their size. */
    public MappingOptions mapToBlocks(long... sizes) {
        return with(MappingSetting.BLOCKS, sizes);
    }

    public List<Long> blocks() {
        return values(MappingSetting.BLOCKS);
    }

    /** A GPU's block: one to three sizes, and at most 1024 threads in all. On the CPU the first is the width of a product's register tile. */
    public MappingOptions mapToThreads(long... sizes) {
        return with(MappingSetting.THREADS, sizes);
    }

    public List<Long> threads() {
        return values(MappingSetting.THREADS);
    }

    /** The most shared memory that a GPU block may use. 0, as in every preset, leaves it to the device. On the CPU it bounds the block of a lone product's right side that is packed at one time. */
    public MappingOptions maxSharedMemory(long bytes) {
        return with(MappingSetting.MAX_SHARED_MEMORY, bytes);
    }

    public long maxSharedMemory() {
        return value(MappingSetting.MAX_SHARED_MEMORY);
    }

    /** The loop depth at which data is copied into shared memory. */
    public MappingOptions sharedDepth(int depth) {
        return with(MappingSetting.SHARED_DEPTH, depth);
    }

    public int sharedDepth() {
        return (int) value(MappingSetting.SHARED_DEPTH);
    }

    /** The loop depth at which elements are copied into a thread's private memory. */
    public MappingOptions privateDepth(int depth) {
        return with(MappingSetting.PRIVATE_DEPTH, depth);
    }

    public int privateDepth() {
        return (int) value(MappingSetting.PRIVATE_DEPTH);
    }

    /** Whether the outer schedule may skew loops. */
    public MappingOptions outerScheduleAllowSkewing(boolean on) {
        return with(MappingSetting.OUTER_SCHEDULE_ALLOW_SKEWING, on ? 1 : 0);
    }

    public boolean outerScheduleAllowSkewing() {
        return value(MappingSetting.OUTER_SCHEDULE_ALLOW_SKEWING) != 0;
    }

    /** Whether the outer schedule may use only non-negative coefficients. */
    public MappingOptions outerSchedulePositiveOrthant(boolean on) {
        return with(MappingSetting.OUTER_SCHEDULE_POSITIVE_ORTHANT, on ? 1 : 0);
    }

    public boolean outerSchedulePositiveOrthant() {
        return value(MappingSetting.OUTER_SCHEDULE_POSITIVE_ORTHANT) != 0;
    }

    /** Whether the schedule inside a tile may skew loops. */
    public MappingOptions intraTileScheduleAllowSkewing(boolean on) {
        return with(MappingSetting.INTRA_TILE_SCHEDULE_ALLOW_SKEWING, on ? 1 : 0);
    }

    public boolean intraTileScheduleAllowSkewing() {
        return value(MappingSetting.INTRA_TILE_SCHEDULE_ALLOW_SKEWING) != 0;
    }

    /** Whether the schedule inside a tile may use only non-negative coefficients. */
    public MappingOptions intraTileSchedulePositiveOrthant(boolean on) {
        return with(MappingSetting.INTRA_TILE_SCHEDULE_POSITIVE_ORTHANT, on ? 1 : 0);
    }

    public boolean intraTileSchedulePositiveOrthant() {
        return value(MappingSetting.INTRA_TILE_SCHEDULE_POSITIVE_ORTHANT) != 0;
    }

    /** Whether sizes are put in before scheduling. On the CPU they always are. */
    public MappingOptions fixParametersBeforeScheduling(boolean on) {
        return with(MappingSetting.FIX_PARAMETERS_BEFORE_SCHEDULING, on ? 1 : 0);
    }

    public boolean fixParametersBeforeScheduling() {
        return value(MappingSetting.FIX_PARAMETERS_BEFORE_SCHEDULING) != 0;
    }

    /** Whether loop nests that are not perfect are tiled too. */
    public MappingOptions tileImperfectlyNested(boolean on) {
        return with(MappingSetting.TILE_IMPERFECTLY_NESTED, on ? 1 : 0);
    }

    public boolean tileImperfectlyNested() {
        return value(MappingSetting.TILE_IMPERFECTLY_NESTED) != 0;
    }

    /** Whether recognised patterns are swapped for library code. Off, a product of floats on the CPU is plain loops. */
    public MappingOptions matchLibraryCalls(boolean on) {
        return with(MappingSetting.MATCH_LIBRARY_CALLS, on ? 1 : 0);
    }

    public boolean matchLibraryCalls() {
        return value(MappingSetting.MATCH_LIBRARY_CALLS) != 0;
    }

    /** Whether a GPU block stages the data that it reuses. Off, the CPU packs nothing, so a product of floats is plain loops. */
    public MappingOptions useSharedMemory(boolean on) {
        return with(MappingSetting.USE_SHARED_MEMORY, on ? 1 : 0);
    }

    public boolean useSharedMemory() {
        return value(MappingSetting.USE_SHARED_MEMORY) != 0;
    }

    /** Whether a GPU thread keeps the elements that it reuses. Off, the CPU keeps one vector of totals for a row, unless the unroll factor or the threads say more. */
    public MappingOptions usePrivateMemory(boolean on) {
        return with(MappingSetting.USE_PRIVATE_MEMORY, on ? 1 : 0);
    }

    public boolean usePrivateMemory() {
        return value(MappingSetting.USE_PRIVATE_MEMORY) != 0;
    }

    /** Whether the copies into shared memory are unrolled. */
    public MappingOptions unrollCopyShared(boolean on) {
        return with(MappingSetting.UNROLL_COPY_SHARED, on ? 1 : 0);
    }

    public boolean unrollCopyShared() {
        return value(MappingSetting.UNROLL_COPY_SHARED) != 0;
    }

    /** Whether a GPU loads through its read-only cache. */
    public MappingOptions useReadOnlyCache(boolean on) {
        return with(MappingSetting.USE_READ_ONLY_CACHE, on ? 1 : 0);
    }

    public boolean useReadOnlyCache() {
        return value(MappingSetting.USE_READ_ONLY_CACHE) != 0;
    }

    /** Whether its setter was called. */
    boolean isSet(MappingSetting setting) {
        return changes.containsKey(setting);
    }

    /** Whether a switch was set to false. */
    boolean isTurnedOff(MappingSetting setting) {
        return isSet(setting) && value(setting) == 0;
    }

    /** Whether it was set, or is the value of a preset that asks for a particular mapping on a GPU. */
    boolean isMeant(MappingSetting setting) {
        return isSet(setting) || !preset.equals("naive");
    }

    /** These options with all that was set in the others. */
    MappingOptions overriddenBy(MappingOptions others) {
        MappingOptions options = this;
        for (Map.Entry<MappingSetting, List<Long>> change : others.changes.entrySet()) {
            options = options.with(change.getKey(), change.getValue());
        }
        return options;
    }

    private List<Long> values(MappingSetting setting) {
        return changes.getOrDefault(setting, presetValues.getOrDefault(setting, List.of(0L)));
    }

    private long value(MappingSetting setting) {
        return values(setting).getFirst();
    }

    private MappingOptions with(MappingSetting setting, long... numbers) {
        List<Long> value = new ArrayList<>();
        for (long number : numbers) {
            value.add(number);
        }
        return with(setting, value);
    }

    private MappingOptions with(MappingSetting setting, List<Long> value) {
        Map<MappingSetting, List<Long>> changed = new EnumMap<>(MappingSetting.class);
        changed.putAll(changes);
        changed.put(setting, setting.checked(value));
        return new MappingOptions(preset, presetValues, changed);
    }

    /** Equal options have the same values, and ask the same of each device. */
    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof MappingOptions options && meaning().equals(options.meaning());
    }

    @Override
    public int hashCode() {
        return meaning().hashCode();
    }

    private List<Object> meaning() {
        List<Object> meaning = new ArrayList<>();
        for (MappingSetting setting : MappingSetting.values()) {
            meaning.add(values(setting));
        }
        meaning.add(new CpuMapping().hintsOf(this));
        meaning.add(new GpuMapping().hintsOf(this));
        return meaning;
    }

    /** The preset and what was set, such as {@code naive tile=64,256 unroll=4}. {@link #parse} reads it. */
    @Override
    public String toString() {
        StringBuilder text = new StringBuilder(preset);
        for (Map.Entry<MappingSetting, List<Long>> change : changes.entrySet()) {
            text.append(' ')
                    .append(change.getKey())
                    .append('=')
                    .append(change.getKey().format(change.getValue()));
        }
        return text.toString();
    }
}
