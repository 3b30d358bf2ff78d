package dev.weft.vm;

import static dev.weft.vm.Programs.call;
import static dev.weft.vm.Programs.program;
import static dev.weft.vm.Programs.refused;
import static dev.weft.vm.Programs.twicePlus;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weft.profile.ExecutionObserver;
import dev.weft.profile.Job;
import dev.weft.profile.Metric;
import dev.weft.profile.Subgraph;
import dev.weft.tensor.DataType;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.Test;

class ObservingTest {
    private final List<String> events = new ArrayList<>();

    private class Recorder implements ExecutionObserver {
        private final String tag;
        private final Type type;

        Recorder(String tag, Type type) {
            this.tag = tag;
            this.type = type;
        }

        @Override
        public Type type() {
            return type;
        }

        @Override
        public void handleSubgraphBegin(Subgraph subgraph) {
            events.add(tag + "{" + subgraph.name() + subgraph.index());
        }

        @Override
        public void handleJobBegin(Job job) {
            events.add(tag + "(" + job.name() + job.index() + job.backend() + job.arguments());
        }

        @Override
        public void handleJobEnd(Job job) {
            events.add(tag
                    + job.name()
                    + (job.metrics().isEmpty() ? ")" : job.metrics().keySet() + ")"));
        }

        @Override
        public void handleSubgraphEnd(Subgraph subgraph) {
            events.add(tag + subgraph.name() + "}");
        }
    }

    private final List<ExecutionObserver> one = List.of(new Recorder("", ExecutionObserver.Type.TRACING));

    private String log() {
        String log = String.join(" ", events);
        events.clear();
        return log;
    }

    @Test
    void eventsNestAndOnlyTheObservedCallMakesThem() {
        try (VirtualMachine vm = twicePlus().vmLoadExecutable()) {
            assertThat(vm.invoke(one, "main", 3, 1)).isEqualTo(7L);
            vm.invoke("main", 3, 1);
            assertThat(log())
                    .isEqualTo(
                            "{main1 (twice0vm[3] {twice0 (add0java[3, 3] add) twice} twice) (add1java[6, 1] add) main}");
            assertThatThrownBy(() -> vm.invoke(one, "main", "x", 1)).isInstanceOf(ClassCastException.class);
            assertThat(log()).isEqualTo("{main1 (twice0vm[x] {twice0 (add0java[x, x] add) twice} twice) main}");
            vm.saveFunction("twice", "saved", true, 2);
            assertThat(vm.invoke(one, "saved")).isEqualTo(4L);
            assertThat(log()).isEqualTo("{twice0 (add0java[2, 2] add) twice}");
        }
    }

    @Test
    void aReportingFunctionGetsTheJobOnlyWhenObserved() {
        ReportingFunction kernel = new ReportingFunction() {
            @Override
            public String backend() {
                return "avx2";
            }

            @Override
            public Object call(Object[] arguments) {
                return "plain";
            }

            @Override
            public Object call(Object[] arguments, Job job) {
                job.report(Map.of("flops", new Metric.Count(1)), List.of());
                return "reported";
            }
        };
        try (VirtualMachine vm = twicePlus(kernel).vmLoadExecutable()) {
            assertThat(vm.invoke("twice", 1)).isEqualTo("plain");
            assertThat(vm.invoke(one, "twice", 1)).isEqualTo("reported");
            assertThat(log()).isEqualTo("{twice0 (add0avx2[1, 1] add[flops]) twice}");
        }
    }

    @Test
    void anObserverThatThrowsLeavesTheOthersBalanced() {
        ExecutionObserver failing = new Recorder("!", ExecutionObserver.Type.PROFILE) {
            @Override
            public void handleJobEnd(Job job) {
                throw new IllegalArgumentException("hook");
            }
        };
        try (VirtualMachine vm = twicePlus().vmLoadExecutable()) {
            assertThatThrownBy(() -> vm.invoke(List.of(failing, one.getFirst()), "main", 1, 1))
                    .hasMessage("hook");
            events.removeIf(event -> event.startsWith("!"));
            assertThat(log()).isEqualTo("{main1 (twice0vm[1] {twice0 (add0java[1, 1] add) twice} twice) main}");
        }
    }

    @Test
    void installedObserversAreChosenByType() {
        Set<ExecutionObserver.Type> both = Set.of(ExecutionObserver.Type.PROFILE, ExecutionObserver.Type.TRACING);
        try (VirtualMachine vm = program(0, b -> b.emitRet(Argument.VOID)).vmLoadExecutable()) {
            vm.addObserver(new Recorder("t", ExecutionObserver.Type.TRACING));
            refused(() -> vm.invoke(both, "main"), "no observer of type PROFILE");
            vm.addObserver(new Recorder("p", ExecutionObserver.Type.PROFILE));
            vm.invoke("main");
            vm.invoke(both, "main");
            assertThat(log()).isEqualTo("t{main0 p{main0 tmain} pmain}");
            assertThat(vm.removeObserver(ExecutionObserver.Type.TRACING)).isTrue();
            vm.invoke(Set.of(ExecutionObserver.Type.PROFILE), "main");
            assertThat(log()).isEqualTo("p{main0 pmain}");
        }
    }

    @Test
    void anInstrumentSurroundsEveryCallAndCanSkipIt() {
        try (VirtualMachine vm =
                twicePlus(arguments -> Arrays.toString(arguments)).vmLoadExecutable()) {
            vm.setInstrument((_, name, before, result, _) -> {
                events.add(before ? name : "=" + result);
                return before ? null : Instrument.Action.SKIP_RUN;
            });
            vm.invoke("main", 1, 2);
            assertThat(events).containsExactly("twice", "add", "=[1, 1]", "=[1, 1]", "add", "=[[1, 1], 2]");
            events.clear();
            Registry.register("observing_test.skip", skipped -> (PackedFunction) hook -> {
                events.add(hook[1] + ":" + hook[2] + ":" + hook[4].getClass().getSimpleName());
                return hook[1].equals(skipped[0]) ? 1 : 0;
            });
            try {
                call(vm, "set_instrument", "observing_test.skip", "add");
            } finally {
                Registry.remove("observing_test.skip");
            }
            assertThat(vm.invoke("twice", DataType.INT8)).isNull();
            assertThat(log()).isEqualTo("add:true:DataType");
            vm.setInstrument(null);
            assertThat(vm.invoke("twice", 1)).isEqualTo("[1, 1]");
            assertThat(events).isEmpty();
            refused(() -> vm.setInstrumentFromFactory("absent"), "no function absent");
            refused(() -> call(vm, "set_instrument", 4), "must be a function");
        }
    }
}
