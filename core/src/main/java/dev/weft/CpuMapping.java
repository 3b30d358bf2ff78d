package dev.weft;

import dev.weft.MappingOptions.FusionStrategy;
import dev.weft.schedule.Parameter;
import dev.weft.schedule.ScheduleHints;
import java.util.List;
import java.util.Map;

/** What mapping options mean on the CPU. */
final class CpuMapping implements Mapping {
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

    @Override
    public ScheduleHints hintsOf(MappingOptions options) {
        long narrow = options.isTurnedOff(MappingSetting.USE_PRIVATE_MEMORY) ? 1 : 0;
        boolean plain = options.isTurnedOff(MappingSetting.MATCH_LIBRARY_CALLS)
                || options.isTurnedOff(MappingSetting.USE_SHARED_MEMORY);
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

    @Override
    public List<MappingSetting> settingsOf(Parameter parameter) {
        return SETTINGS.getOrDefault(parameter, List.of());
    }
}
