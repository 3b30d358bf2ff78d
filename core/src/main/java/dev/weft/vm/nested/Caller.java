package dev.weft.vm.nested;

import dev.weft.memory.Storage;
import dev.weft.profile.ExecutionObserver;
import java.util.List;

/** The invocation in which a {@link NestedFunction} runs. */
public interface Caller {
    /** Those who watch it, and should see what the function runs in turn. */
    List<ExecutionObserver> observers();

    /** Pooled bytes, not zeroed, that go back once no register leads to them. */
    Storage allocate(long bytes);

    /** Zeroed storage that may outlive the run, and counts against its memory limit until then. */
    Storage allocateResult(long bytes);
}
