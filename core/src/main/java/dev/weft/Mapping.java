package dev.weft;

import dev.weft.MappingOptions.FusionStrategy;
import dev.weft.runtime.Engine;
import dev.weft.schedule.Parameter;
import dev.weft.schedule.ScheduleHints;
import java.util.List;

/** What mapping options mean on one kind of device, in both directions. */
sealed interface Mapping permits CpuMapping, GpuMapping {
    static Mapping of(Engine engine) {
        return engine.isOnGpu() ? new GpuMapping() : new CpuMapping();
    }

    ScheduleHints hintsOf(MappingOptions options);

    /** Options that give these hints, as far as options can say them. */
    default MappingOptions optionsOf(ScheduleHints hints) {
        MappingOptions options = MappingOptions.naive();
        for (Parameter parameter : hints.values().keySet()) {
            if (settingsOf(parameter).isEmpty()) {
                continue;
            }
            long value = hints.get(parameter);
            options = switch (parameter) {
                case ROWS, COLUMNS, DEPTH ->
                    options.tile(
                            ScheduleHints.TILE.stream().mapToLong(hints::get).toArray());
                case UNROLL -> options.unroll((int) value);
                case WIDTH, THREADS -> options.mapToThreads(value);
                case BLOCKS -> options.mapToBlocks(value);
                case BYTES -> options.maxSharedMemory(value);
                case SHARED -> options.useSharedMemory(false);
                case PRIVATE -> options.usePrivateMemory(false);
                case PANELS -> options.matchLibraryCalls(false);
                case CHAINS -> options.intraTileScheduleFusionStrategy(FusionStrategy.MIN);
                case FUSION -> options.outerScheduleFusionStrategy(FusionStrategy.MIN);
                case PREFETCH, WINOGRAD, STENCIL -> options;
            };
        }
        return options;
    }

    /** The settings through which a parameter is reached; none if options cannot say it. */
    List<MappingSetting> settingsOf(Parameter parameter);

    /** Whether options can say the parameter, and these have not. */
    default boolean isFree(Parameter parameter, MappingOptions fixed) {
        return !settingsOf(parameter).isEmpty()
                && settingsOf(parameter).stream().noneMatch(fixed::isSet);
    }
}
