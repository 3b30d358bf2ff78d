package dev.weft.bench;

import dev.weft.Model;
import dev.weft.Options;
import dev.weft.Port;
import dev.weft.Weft;
import dev.weft.tensor.Tensor;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

final class WeftContender implements Contender {
    private final Model model;

    WeftContender(Path file, int threads, String target) {
        model = Weft.load(file, Options.defaults().withThreads(threads).withTarget(target));
    }

    @Override
    public String detail() {
        return model.target();
    }

    @Override
    public Job prepare(List<RawTensor> tensors) {
        Map<String, Tensor> inputs = new HashMap<>();
        List<Port> ports = model.inputs();
        Contender.requireInputCount(ports.size(), tensors);
        for (int i = 0; i < ports.size(); i++) {
            inputs.put(ports.get(i).name(), tensors.get(i).toTensor());
        }
        return new Call(model, inputs);
    }

    private record Call(Model model, Map<String, Tensor> inputs) implements Job {
        @Override
        public List<RawTensor> run() {
            List<RawTensor> outputs = new ArrayList<>();
            for (Map.Entry<String, Tensor> output : model.run(inputs).entrySet()) {
                outputs.add(RawTensor.of(output.getKey(), output.getValue()));
            }
            return outputs;
        }

        @Override
        public long floatOperations() {
            return model.floatOperations(inputs);
        }
    }
}
