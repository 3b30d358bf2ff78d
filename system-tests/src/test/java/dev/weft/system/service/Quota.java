package dev.weft.system.service;

import dev.weft.Model;
import dev.weft.Options;
import dev.weft.Weft;
import java.lang.management.ManagementFactory;
import java.util.List;

/** A child that asks for more threads than it may have, and tells what it got and what those cost between runs. */
public final class Quota {
    private Quota() {}

    public static void main(String[] arguments) throws InterruptedException {
        try (Model first = Weft.load(Models.layers(1), Options.defaults().withThreads(64));
                Model second = Weft.load(Models.layers(1))) {
            Models.checkLayers(first, 1, 512);
            Models.checkLayers(second, 1, 512);
            Thread.sleep(100);
            List<Thread> workers = Thread.getAllStackTraces().keySet().stream()
                    .filter(thread -> thread.getName().startsWith("weft-worker"))
                    .toList();
            long before = cpuNanos(workers);
            Thread.sleep(200);
            System.out.println("workers=" + workers.size());
            System.out.println("idle milliseconds=" + (cpuNanos(workers) - before) / 1e6);
        }
    }

    private static long cpuNanos(List<Thread> threads) {
        return threads.stream()
                .mapToLong(thread -> ManagementFactory.getThreadMXBean().getThreadCpuTime(thread.threadId()))
                .sum();
    }
}
