package dev.weft.profile;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.locks.LockSupport;

/** Finds the runtime's worker threads by their names, since this package lies below the runtime. */
final class WorkerThreads {
    private static final String PREFIX = "weft-worker-";

    private WorkerThreads() {}

    /** Their {@linkplain Thread#threadId ids} in the JVM, in order. */
    static long[] javaIds() {
        ThreadGroup root = Thread.currentThread().getThreadGroup();
        while (root.getParent() != null) {
            root = root.getParent();
        }
        Thread[] threads = new Thread[2 * root.activeCount() + 16];
        return Arrays.stream(threads, 0, root.enumerate(threads))
                .filter(thread -> thread.getName().startsWith(PREFIX))
                .mapToLong(Thread::threadId)
                .sorted()
                .toArray();
    }

    /** Their ids in Linux. */
    static Set<Integer> linuxIds() throws IOException {
        Set<Integer> ids = namedTasks();
        // A new thread tells the system its name a moment after it starts.
        for (int tries = 0; tries < 100 && ids.size() < javaIds().length; tries++) {
            LockSupport.parkNanos(1_000_000);
            ids = namedTasks();
        }
        return ids;
    }

    private static Set<Integer> namedTasks() throws IOException {
        Set<Integer> ids = new TreeSet<>();
        try (DirectoryStream<Path> tasks = Files.newDirectoryStream(Path.of("/proc/self/task"))) {
            for (Path task : tasks) {
                if (isWorker(task)) {
                    ids.add(Integer.valueOf(task.getFileName().toString()));
                }
            }
        }
        return ids;
    }

    private static boolean isWorker(Path task) {
        try {
            // The system cuts names at 15 bytes, even inside a character.
            return Files.readString(task.resolve("comm"), StandardCharsets.ISO_8859_1)
                    .startsWith(PREFIX);
        } catch (IOException ended) {
            return false;
        }
    }
}
