package dev.weft;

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
    MappingOptions optionsOf(ScheduleHints hints);

    /** The settings through which a parameter is reached; none if options cannot say it. */
    List<MappingSetting> settingsOf(Parameter parameter);

    /** Whether options can say the parameter, and these have not. */
    default boolean isFree(Parameter parameter, MappingOptions fixed) {
        return !settingsOf(parameter).isEmpty()
                && settingsOf(parameter).stream().noneMatch(fixed::isSet);
    }
}
