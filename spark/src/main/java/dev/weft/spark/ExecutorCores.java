package dev.weft.spark;

import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;

/** How many threads a model may have in this executor, whose host may have far more cores than Spark has given it. */
final class ExecutorCores {
    private static final Pattern LOCAL_MASTER = Pattern.compile("local(?:\\[(\\d+|\\*).*])?");

    /**
     * Every cluster manager starts executors with this argument. The configuration lacks it where an executor takes all of
     * a standalone worker's cores, or has a resource profile of its own.
     */
    private static final Pattern ARGUMENT = Pattern.compile(" --cores (\\d+)");

    private ExecutorCores() {}

    static int threads(TaskContext task) {
        String master = SparkEnv.get().conf().get("spark.master", "");
        int taskCores = Math.max(1, task.cpuAmount().intValue());
        return threads(cores(master, System.getProperty("sun.java.command", "")), taskCores);
    }

    /**
     * Weft has one pool for the process, with a thread fewer than a run may use, and the caller works too. So the pool gets
     * the cores that tasks have reserved beyond their own threads: when all tasks run, as many threads work as there are
     * cores.
     */
    static int threads(int executorCores, int taskCores) {
        int tasks = Math.max(1, executorCores / taskCores);
        return tasks * (taskCores - 1) + 1;
    }

    /** 1 if there is no telling, which leaves a task its own cores alone. */
    static int cores(String master, String command) {
        Matcher local = LOCAL_MASTER.matcher(master);
        if (local.matches()) {
            String count = local.group(1);
            return count == null
                    ? 1
                    : count.equals("*") ? Runtime.getRuntime().availableProcessors() : Integer.parseInt(count);
        }
        Matcher argument = ARGUMENT.matcher(command);
        return argument.find() ? Integer.parseInt(argument.group(1)) : 1;
    }
}
