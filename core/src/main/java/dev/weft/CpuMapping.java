package dev.weft;

import dev.weft.MappingOptions.FusionStrategy;
import dev.weft.schedule.Parameter;
import dev.weft.schedule.ScheduleHints;
import java.util.List;
import java.util.Map;

/** What mapping options mean on the CPU, in both directions. */
final class CpuMapping {
    /** The settings through which each parameter is reached. Options cannot say the others. */
    private static final Map<Parameter, List<MappingSetting>> SETTINGS = Map.of(
            Parameter.ROWS, List.of(MappingSetting.TILE, MappingSetting.BLOCKS),
            Parameter.COLUMNS, List.of(MappingSetting.TILE),
            Parameter.DEPTH, List.of(MappingSetting.TILE),
            Parameter.WIDTH, List.of(MappingSetting.THREADS, MappingSetting.USE_PRIVATE_MEMORY),
            Parameter.UNROLL, List.of(MappingSetting.UNROLL, MappingSetting.USE_PRIVATE_MEMORY),
            Parameter.BLOCKS, List.of(MappingSetting.BLOCKS),
            Parameter.BYTES, List.of(MappingSetting.MAX_SHARED_MEMORY),
            Parameter.PANELS, List.of(MappingSetting.MATCH_LIBRARY_CALLS, MappingSetting.USE_SHARED_MEMORY),
            Parameter.CHAINS, List.of(MappingSetting.INTRA_TILE_FUSION),
            Parameter.FUSION, List.of(MappingSetting.OUTER_FUSION));

    private CpuMapping() {}

    static ScheduleHints hintsOf(MappingOptions options) {
        long narrow = options.isSet(MappingSetting.USE_PRIVATE_MEMORY) && !options.usePrivateMemory() ? 1 : 0;
        boolean plain = (options.isSet(MappingSetting.MATCH_LIBRARY_CALLS) && !options.matchLibraryCalls())
                || (options.isSet(MappingSetting.USE_SHARED_MEMORY) && !options.useSharedMemory());
        long blocks = options.blocks().stream().reduce(1L, (product, size) -> product * size);
        return new ScheduleHints(
                        options.isSet(MappingSetting.TILE) ? options.tileSizes() : List.of(),
                        options.isSet(MappingSetting.UNROLL) ? options.unroll() : (int) narrow,
                        options.outerScheduleFusionStrategy() != FusionStrategy.MIN)
                .with(
                        Parameter.WIDTH,
                        options.isSet(MappingSetting.THREADS)
                                ? options.threads().getFirst()
                                : narrow)
                .with(Parameter.BLOCKS, options.isSet(MappingSetting.BLOCKS) ? blocks : 0)
                .with(Parameter.BYTES, options.maxSharedMemory())
                .with(Parameter.PANELS, plain ? Parameter.OFF : 0)
                .with(
                        Parameter.CHAINS,
                        options.intraTileScheduleFusionStrategy() == FusionStrategy.MIN ? Parameter.OFF : 0);
    }

    /** Options that give these hints, as far as options can say them. */
    static MappingOptions optionsOf(ScheduleHints hints) {
        MappingOptions options = MappingOptions.naive();
        for (Parameter parameter : hints.values().keySet()) {
            long value = hints.get(parameter);
            options = switch (parameter) {
                case ROWS, COLUMNS, DEPTH ->
                    options.tile(
                            ScheduleHints.TILE.stream().mapToLong(hints::get).toArray());
                case WIDTH -> options.mapToThreads(value);
                case UNROLL -> options.unroll((int) value);
                case BLOCKS -> options.mapToBlocks(value);
                case BYTES -> options.maxSharedMemory(value);
                case PANELS -> options.matchLibraryCalls(false);
                case CHAINS -> options.intraTileScheduleFusionStrategy(FusionStrategy.MIN);
                case FUSION -> options.outerScheduleFusionStrategy(FusionStrategy.MIN);
                default -> options;
            };
        }
        return options;
    }

    /** Whether options can say the parameter, and these have not. */
    static boolean isFree(Parameter parameter, MappingOptions fixed) {
        return SETTINGS.containsKey(parameter)
                && SETTINGS.get(parameter).stream().noneMatch(fixed::isSet);
    }
}
