package dev.weft.spark;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weft.WeftException;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** An executor's cores and the lives of its models. */
class ExecutorTest {
    @ParameterizedTest
    @CsvSource({"8,1,1", "8,8,8", "8,4,7", "8,2,5", "7,3,5", "1,4,4"})
    void tasksAndThePoolTogetherFillTheReservedCores(int executorCores, int taskCores, int threads) {
        assertThat(ExecutorCores.threads(executorCores, taskCores)).isEqualTo(threads);
    }

    @ParameterizedTest
    @CsvSource({"local,1", "local[12],12", "'local[12,3]',12", "yarn,5", "'local-cluster[2,5,1024]',5"})
    void theCoresAreSparksAndNotTheHosts(String master, int cores) {
        assertThat(ExecutorCores.cores(master, "Backend --executor-id 1 --cores 5 --app-id a"))
                .isEqualTo(cores);
    }

    @Test
    void aModelLivesUntilNoTaskHasHeldItForAWhile() throws InterruptedException {
        CountDownLatch closed = new CountDownLatch(1);
        AutoCloseable model = closed::countDown;
        Object key = new Object();
        LoadedModels.Entry first = LoadedModels.hold(key, "model");
        assertThatThrownBy(() -> first.model(() -> {
                    throw new WeftException("killed");
                }))
                .hasMessage("killed");
        first.model(() -> model);
        first.release(TimeUnit.MINUTES.toMillis(1));
        LoadedModels.Entry second = LoadedModels.hold(key, "model");
        LoadedModels.hold(key, "model").release(0);

        assertThat(second.<AutoCloseable>model(() -> () -> {})).isSameAs(model);
        assertThat(closed.await(50, TimeUnit.MILLISECONDS)).isFalse();
        second.release(0);
        assertThat(closed.await(1, TimeUnit.MINUTES)).isTrue();
        assertThat(LoadedModels.hold(key, "model").<AutoCloseable>model(() -> () -> {}))
                .isNotSameAs(model);
    }
}
