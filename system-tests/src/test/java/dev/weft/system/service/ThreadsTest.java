package dev.weft.system.service;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.abort;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.weft.system.Child;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;

/** Virtual threads, and the pool under a CPU quota. */
class ThreadsTest {
    @Test
    @Tag("large")
    void thousandsOfVirtualThreadsShareLittleMemoryAndStarveNoCarrier() {
        Facts facts = Facts.of(Facts.child(List.of("-XX:ActiveProcessorCount=2"), Crowd.class));
        assertThat(facts.number("answers")).isEqualTo(Crowd.THREADS);
        assertThat(facts.number("compilations")).isEqualTo(20);
        assertThat(facts.number("platform threads")).isLessThan(40);
        // Without pauses these would wait for whole runs, which take seconds or for ever.
        assertThat(facts.values().keySet())
                .filteredOn(name -> name.startsWith("waking") || name.startsWith("timing out"))
                .hasSize(6)
                .allSatisfy(name -> assertThat(facts.number(name)).as(name).isLessThan(150));
    }

    @Test
    void thePoolFollowsTheProcessorCountAndRestsBetweenRuns() {
        Facts facts = Facts.of(Facts.child(List.of("-XX:ActiveProcessorCount=5"), Quota.class));
        assertThat(facts.number("workers")).isEqualTo(4);
        assertThat(facts.number("idle milliseconds")).isLessThan(10);
    }

    @Test
    @Tag("large")
    @EnabledOnOs(OS.LINUX)
    void pinnedToOneProcessorItStartsNoWorker() {
        assumeTrue(Runtime.getRuntime().availableProcessors() > 1, "there is one processor anyway");
        assumeTrue(
                Child.command("env", "taskset", "-c", "0", "true").run().status() == 0,
                "taskset cannot pin to processor 0");
        assertThat(Facts.of(Facts.child(List.of(), Quota.class).under("taskset", "-c", "0"))
                        .number("workers"))
                .isZero();
    }

    /** Only the child joins the new group, which lies below this process's own and is removed afterwards. */
    @Test
    @Tag("large")
    @EnabledOnOs(OS.LINUX)
    void underTheQuotaOfAControlGroupItStartsNoWorker() throws IOException {
        assumeTrue(Runtime.getRuntime().availableProcessors() > 1, "there is one processor anyway");
        Path group = newCpuGroup();
        try {
            if (Files.exists(group.resolve("cpu.max"))) {
                Files.writeString(group.resolve("cpu.max"), "100000 100000");
            } else {
                assumeTrue(Files.exists(group.resolve("cpu.cfs_quota_us")), "child groups have no CPU quota here");
                Files.writeString(
                        group.resolve("cpu.cfs_quota_us"), Files.readString(group.resolve("cpu.cfs_period_us")));
            }
            Child child = Facts.child(List.of(), Quota.class)
                    .under(
                            "sh",
                            "-c",
                            "echo $$ > \"$0\" && exec \"$@\"",
                            group.resolve("cgroup.procs").toString());
            assertThat(Facts.of(child).number("workers")).isZero();
        } finally {
            Files.delete(group);
        }
    }

    private static Path newCpuGroup() throws IOException {
        String own = null;
        for (String line : Files.readAllLines(Path.of("/proc/self/cgroup"))) {
            String[] fields = line.split(":", 3);
            if (List.of(fields[1].split(",", -1)).contains("cpu") || (fields[1].isEmpty() && own == null)) {
                own = "/sys/fs/cgroup/" + fields[1] + fields[2];
            }
        }
        assumeTrue(own != null && Files.exists(Path.of(own, "cgroup.procs")), "there are no control groups here");
        try {
            return Files.createDirectory(
                    Path.of(own, "weft-test-" + ProcessHandle.current().pid()));
        } catch (IOException refused) {
            return abort("cannot make a control group: " + refused);
        }
    }
}
