package dev.weft.system.service;

import java.io.IOException;
import java.lang.ref.WeakReference;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.Phaser;

/** A child that deploys a jar twice and then drops both, as an application server does. Its request threads live on. */
public final class Container {
    private static final int COPIES = 2;

    private Container() {}

    /** Takes the jar, and a class in it with the method {@link Application#serve}. */
    public static void main(String[] arguments) throws Exception {
        try (ExecutorService requests = Executors.newFixedThreadPool(COPIES, task -> new Thread(task, "request"))) {
            Set<Thread> before = Thread.getAllStackTraces().keySet();
            List<WeakReference<ClassLoader>> loaders = deploy(requests, Path.of(arguments[0]), arguments[1], before);
            System.out.println("threads after close=" + newThreads(before));
            // Less than the ten seconds for which memory otherwise waits for reuse.
            long deadline = System.nanoTime() + 8_000_000_000L;
            while (System.nanoTime() - deadline < 0
                    && (left(loaders) > 0 || !newThreads(before).isEmpty())) {
                System.gc();
                Thread.sleep(50);
            }
            System.out.println("loaders left=" + left(loaders));
            System.out.println("threads left=" + newThreads(before));
            System.out.println("code bytes left=" + codeBytes());
        }
    }

    private static List<WeakReference<ClassLoader>> deploy(
            ExecutorService requests, Path jar, String main, Set<Thread> before) throws Exception {
        Phaser together = new Phaser(COPIES) {
            @Override
            protected boolean onAdvance(int phase, int parties) {
                System.out.println("threads while serving=" + newThreads(before));
                return true;
            }
        };
        List<WeakReference<ClassLoader>> loaders = new ArrayList<>();
        List<Callable<Object>> calls = new ArrayList<>();
        for (int copy = 0; copy < COPIES; copy++) {
            URLClassLoader loader =
                    new URLClassLoader(new URL[] {jar.toUri().toURL()}, ClassLoader.getPlatformClassLoader());
            loaders.add(new WeakReference<>(loader));
            calls.add(() -> {
                Thread.currentThread().setContextClassLoader(loader);
                try (loader) {
                    Runnable meanwhile = together::arriveAndAwaitAdvance;
                    return loader.loadClass(main)
                            .getMethod("serve", Runnable.class)
                            .invoke(null, meanwhile);
                } finally {
                    Thread.currentThread().setContextClassLoader(null);
                    together.forceTermination();
                }
            });
        }
        List<Object> answers = new ArrayList<>();
        for (Future<Object> answer : requests.invokeAll(calls)) {
            answers.add(answer.get());
        }
        System.out.println("answers=" + answers);
        return loaders;
    }

    private static long left(List<WeakReference<ClassLoader>> loaders) {
        return loaders.stream().filter(loader -> !loader.refersTo(null)).count();
    }

    private static List<String> newThreads(Set<Thread> before) {
        return Thread.getAllStackTraces().keySet().stream()
                .filter(thread -> !before.contains(thread))
                .map(Thread::getName)
                .filter(name -> !name.equals("request"))
                .sorted()
                .toList();
    }

    /** The JIT's own pages are writable too, and a library's have a file. */
    private static long codeBytes() throws IOException {
        Path maps = Path.of("/proc/self/maps");
        long bytes = 0;
        for (String line : Files.exists(maps) ? Files.readAllLines(maps) : List.<String>of()) {
            String[] fields = line.strip().split("[ -]+", -1);
            if (line.contains(" r-xp ") && line.strip().endsWith(" 0")) {
                bytes += Long.parseUnsignedLong(fields[1], 16) - Long.parseUnsignedLong(fields[0], 16);
            }
        }
        return bytes;
    }
}
