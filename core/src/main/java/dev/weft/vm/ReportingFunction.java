package dev.weft.vm;

import dev.weft.profile.Job;
import org.jspecify.annotations.Nullable;

/** A host function that has something to tell observers. Unobserved runs call it as a plain {@link PackedFunction}. */
public interface ReportingFunction extends PackedFunction {
    /** See {@link Job#backend}. */
    String backend();

    /** Does what a plain call does, and {@linkplain Job#report reports} to the job. */
    @Nullable
    Object call(@Nullable Object[] arguments, Job job);
}
