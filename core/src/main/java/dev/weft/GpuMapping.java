package dev.weft;

import dev.weft.MappingOptions.FusionStrategy;
import dev.weft.schedule.Parameter;
import dev.weft.schedule.ScheduleHints;
import java.util.List;

/**
 * What mapping options mean on a GPU. A preset's numbers count, except that {@code naive} leaves all to the compiler. A
 * switch counts once it is set, since every preset has them all off.
 */
final class GpuMapping implements Mapping {
    @Override
    public ScheduleHints hintsOf(MappingOptions options) {
        return new ScheduleHints(
                        options.isMeant(MappingSetting.TILE) ? options.tileSizes() : List.of(),
                        options.isMeant(MappingSetting.UNROLL) ? options.unroll() : 0,
                        options.outerScheduleFusionStrategy() != FusionStrategy.MIN)
                .with(Parameter.THREADS, options.isMeant(MappingSetting.THREADS) ? product(options.threads()) : 0)
                .with(Parameter.BLOCKS, options.isMeant(MappingSetting.BLOCKS) ? product(options.blocks()) : 0)
                .with(Parameter.BYTES, options.maxSharedMemory())
                .with(Parameter.SHARED, off(options.isTurnedOff(MappingSetting.USE_SHARED_MEMORY)))
                .with(Parameter.PRIVATE, off(options.isTurnedOff(MappingSetting.USE_PRIVATE_MEMORY)))
                .with(Parameter.PANELS, off(options.isTurnedOff(MappingSetting.MATCH_LIBRARY_CALLS)))
                .with(Parameter.CHAINS, off(options.intraTileScheduleFusionStrategy() == FusionStrategy.MIN));
    }

    private static long off(boolean isOff) {
        return isOff ? Parameter.OFF : 0;
    }

    private static long product(List<Long> sizes) {
        return sizes.stream().reduce(1L, (product, size) -> product * size);
    }

    @Override
    public List<MappingSetting> settingsOf(Parameter parameter) {
        return switch (parameter) {
            case ROWS, COLUMNS, DEPTH -> List.of(MappingSetting.TILE);
            case UNROLL -> List.of(MappingSetting.UNROLL);
            case THREADS -> List.of(MappingSetting.THREADS);
            case BLOCKS -> List.of(MappingSetting.BLOCKS);
            case BYTES -> List.of(MappingSetting.MAX_SHARED_MEMORY);
            case SHARED -> List.of(MappingSetting.USE_SHARED_MEMORY);
            case PRIVATE -> List.of(MappingSetting.USE_PRIVATE_MEMORY);
            case PANELS -> List.of(MappingSetting.MATCH_LIBRARY_CALLS);
            case CHAINS -> List.of(MappingSetting.INTRA_TILE_FUSION);
            case FUSION -> List.of(MappingSetting.OUTER_FUSION);
            case WIDTH, PREFETCH, WINOGRAD, STENCIL -> List.of();
        };
    }
}
