package dev.weft.profile;

import dev.weft.io.AtomicFile;
import dev.weft.io.FileErrors;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * The one writer of a directory. Each write repeats the earlier recordings, so the process keeps those, and beyond a
 * limit over all directories lets the oldest go and counts them as dropped.
 */
final class TraceWriter {
    private static final long LIMIT_BYTES = 3 * Recorder.LIMIT_BYTES;

    private record Kept(TraceWriter writer, Recording recording) {}

    // KEPT's lock guards these, and each writer's count of what was let go.
    private static final Deque<Kept> KEPT = new ArrayDeque<>();
    private static final Map<Path, TraceWriter> WRITERS = new HashMap<>();
    private static long keptBytes;

    private final Path directory;
    private long releasedEvents;

    private TraceWriter(Path directory) {
        this.directory = directory;
    }

    static void write(Path directory, Recording recording) {
        TraceWriter writer;
        try {
            Path real = Files.createDirectories(directory).toRealPath();
            synchronized (KEPT) {
                writer = WRITERS.computeIfAbsent(real, TraceWriter::new);
            }
        } catch (IOException | RuntimeException e) {
            warn(directory, e);
            return;
        }
        // Writing to a channel fails on an interrupted thread, and the trace of an interrupted run is worth having.
        boolean interrupted = Thread.interrupted();
        try {
            writer.add(recording);
        } finally {
            if (interrupted) {
                Thread.currentThread().interrupt();
            }
        }
    }

    private synchronized void add(Recording recording) {
        List<Recording> recordings = new ArrayList<>();
        long dropped = keep(recording, recordings);
        replace("trace.json", out -> TraceSummary.write(recordings, dropped, out));
        replace("trace.chrome.json", out -> ChromeTrace.write(recordings, dropped, out));
        replace("trace.table.md", out -> TraceTable.write(recordings, dropped, out));
    }

    /** Fills the list with this directory's recordings, and returns the number of events that they lack. */
    private long keep(Recording recording, List<Recording> recordings) {
        synchronized (KEPT) {
            while (!KEPT.isEmpty() && keptBytes + recording.bytes > LIMIT_BYTES) {
                Kept oldest = KEPT.removeFirst();
                keptBytes -= oldest.recording.bytes;
                oldest.writer.releasedEvents += 2L * oldest.recording.calls + oldest.recording.droppedEvents;
            }
            KEPT.addLast(new Kept(this, recording));
            keptBytes += recording.bytes;
            long dropped = releasedEvents;
            for (Kept kept : KEPT) {
                if (kept.writer == this) {
                    recordings.add(kept.recording);
                    dropped += kept.recording.droppedEvents;
                }
            }
            return dropped;
        }
    }

    private void replace(String name, AtomicFile.Content content) {
        Path file = directory.resolve(name);
        try {
            AtomicFile.write(file, content);
        } catch (IOException | RuntimeException e) {
            warn(file, e);
        }
    }

    private static void warn(Path path, Exception cause) {
        System.getLogger("dev.weft.profile")
                .log(
                        System.Logger.Level.WARNING,
                        "Fail to record event in TracingObserver: cannot write " + path + ": "
                                + FileErrors.reason(cause));
    }
}
