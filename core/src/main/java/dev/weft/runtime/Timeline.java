package dev.weft.runtime;

import dev.weft.profile.ExecutionObserver;
import dev.weft.profile.Span;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.WeakHashMap;

/** When an engine was loading and compiling. Observers come later, so this is kept and told to each of them once. */
public final class Timeline {
    /** Far more than one load makes. A model that compiles for ever new shapes forgets the oldest. */
    private static final int KEPT = 1024;

    private final List<Span> spans = new ArrayList<>();
    private final Map<ExecutionObserver, Long> told = new WeakHashMap<>();
    private long forgotten;

    /** Records work that this thread began at that reading of the clock and has just ended. */
    public synchronized void add(String name, long startNanos) {
        if (spans.size() == KEPT) {
            spans.removeFirst();
            forgotten++;
        }
        spans.add(new Span(name, Thread.currentThread().getName(), startNanos, System.nanoTime()));
    }

    public void tell(ExecutionObserver observer) {
        for (Span span : newsFor(observer)) {
            observer.handleSpan(span);
        }
    }

    private synchronized List<Span> newsFor(ExecutionObserver observer) {
        long known = Math.max(0, told.getOrDefault(observer, 0L) - forgotten);
        told.put(observer, forgotten + spans.size());
        return List.copyOf(spans.subList((int) known, spans.size()));
    }
}
