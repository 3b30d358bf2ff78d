package dev.weft.onnx;

import static dev.weft.onnx.Protos.branch;
import static dev.weft.onnx.Protos.function;
import static dev.weft.onnx.Protos.node;
import static dev.weft.onnx.Protos.number;
import static dev.weft.onnx.Protos.reference;
import static dev.weft.onnx.Protos.withFunctions;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weft.Model;
import dev.weft.Options;
import dev.weft.Weft;
import dev.weft.WeftException;
import dev.weft.onnx.ModelText.Message;
import dev.weft.tensor.Tensor;
import java.io.ByteArrayOutputStream;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class LocalFunctionTest {
    private static final Tensor X = Tensor.of(new float[] {-2, -1, 1, 3}, 1, 2, 2);

    private static byte[] model(String nodes, Message... functions) {
        return withFunctions(new ModelText(18, "x:float32[n,2,2];" + nodes), List.of(functions));
    }

    private static List<Tensor> run(byte[] bytes) {
        try (Model model = Weft.load(bytes)) {
            return List.copyOf(model.run(Map.of("x", X)).values());
        }
    }

    private static void assertRefused(byte[] model, String message) {
        assertThatThrownBy(() -> run(model)).isInstanceOf(WeftException.class).hasMessageContaining(message);
    }

    @Test
    void attributesPassThroughNestedCallsAndFallBackOnDefaults() {
        Message inner = function(18, "y=my.Inner x", node("y=LeakyRelu x", reference("alpha", "slope")))
                .add(11, number("slope", 0.25f));
        Message outer = function(
                        18, "y=my.Outer x", node("t=my.Inner x", reference("slope", "gain")), node("y=Add t x"))
                .add(6, "gain");
        byte[] model = model("t=my.Outer x gain=0.5; a=my.Outer t; b=my.Inner x; return t a b", outer, inner);
        List<Tensor> results = run(model);
        assertThat(results.get(0).toFloatArray()).containsExactly(-3, -1.5f, 2, 6);
        assertThat(results.get(1).toFloatArray()).containsExactly(-3.75f, -1.875f, 4, 12);
        assertThat(results.get(2).toFloatArray()).containsExactly(-0.5f, -0.25f, 1, 3);
    }

    @Test
    void inputsAndOutputsMayBeLeftOut() {
        Message clip = function(18, "y,z=my.F x low high", node("y=Clip x low high"), node("z=Neg y"));
        byte[] model = model("a=my.F x 0.0; ,b=my.F x _ 2.0; return a b", clip);
        assertThat(run(model).stream().map(Tensor::toFloatArray))
                .containsExactly(new float[] {0, 0, 1, 3}, new float[] {2, 1, -1, -2});
    }

    @Test
    void aFunctionMayReturnItsInputOrOneValueTwice() {
        List<Tensor> results = run(model("a,b,c=my.F x", function(18, "x,y,y=my.F x", node("y=Neg x"))));
        assertThat(results.stream().map(result -> result.getDouble(0))).containsExactly(-2.0, 2.0, 2.0);
    }

    @Test
    void aFunctionHasItsOwnOpset() throws Exception {
        byte[] old = new ModelText(11, "x:float32[n,2,2]; y=Softmax x").bytes();
        byte[] model = model("y=my.F x", function(11, "y=my.F x", node("y=Softmax x")));
        Runs.assertClose("softmax", run(model), Runs.reference(old, List.of(X)), 1e-6);
    }

    @Test
    void overloadsAndKnownNamesAreTheModelsOwn() {
        ModelText text = new ModelText(18, "x:float32[n,2,2]; a=Relu x; return a b");
        text.graph.add(1, node("b=Relu x").add(8, "other"));
        List<Tensor> results = run(withFunctions(
                text,
                List.of(
                        function(18, "y=Relu x", node("y=Neg x")),
                        function(18, "y=Relu x", node("y=Mul x x")).add(13, "other"))));
        assertThat(results.stream().map(result -> result.getDouble(0))).containsExactly(2.0, 4.0);
    }

    @Test
    void innerNamesNeverClashAndCanBeAskedFor() {
        Message twice = function(18, "y=my.F x", node("t=Neg x"), node("y=Add t t"));
        byte[] bytes = model("a/t=Abs x; a=my.F x; b=my.F a; c=Add b a/t", twice);
        try (Model model = Weft.load(bytes, Options.defaults().withOutputs("c", "b/t"))) {
            Map<String, Tensor> outputs = model.run(Map.of("x", X));
            assertThat(outputs.values().stream().map(result -> result.getDouble(0)))
                    .containsExactly(-6.0, -4.0);
        }
    }

    @Test
    void errorsNameTheCallAndTheInnerNodeEvenOnceSaved() {
        Message lookup = function(18, "y=my.F x i", node("y=Gather x i"));
        ByteArrayOutputStream saved = new ByteArrayOutputStream();
        try (Model model = Weft.load(model("i:int64[1]; a=my.F x i", lookup))) {
            model.executable().saveToBinary(saved);
        }
        try (Model model = Weft.load(saved.toByteArray())) {
            assertThatThrownBy(() -> model.run(Map.of("x", X, "i", Tensor.of(new long[] {5}, 1))))
                    .hasMessageContaining("node 0 \"a\" (F) > node 0 \"y\" (Gather): index 5");
        }
    }

    @Test
    void badFunctionsAreRefused() {
        Message f = function(18, "y=my.F x", node("y=my.G x"));
        assertRefused(model("y=my.F x", f, function(18, "y=my.G x", node("y=my.F x"))), "my.F is recursive");
        assertRefused(model("y=my.F x", f, f), "my.F is defined twice");
        assertRefused(model("y=my.F x x", f), "it has 2 inputs");
        assertRefused(model("y=my.F x", f), "operator my.G, in node 0 \"y\" (F) > node 0");
        assertRefused(model("y=my.F x", function(18, "y=my.F a", node("y=Neg x"))), "nothing defines its input");
        assertRefused(model("y=my.F x", function(18, "y=my.F x")), "nothing defines the output");
    }

    @Test
    void callsThatMultiplyOrNestWithoutMeasureAreRefused() {
        List<Message> doubling = new ArrayList<>(List.of(function(18, "y=my.F0 x", node("y=Neg x"))));
        List<Message> chain = new ArrayList<>(doubling);
        for (int level = 1; level <= 500; level++) {
            String below = "=my.F" + (level - 1);
            doubling.add(function(18, "y=my.F" + level + " x", node("t" + below + " x"), node("y" + below + " t")));
            chain.add(function(18, "y=my.F" + level + " x", node("y" + below + " x")));
        }
        assertRefused(model("y=my.F70 x", doubling.toArray(Message[]::new)), "more than 1000000 nodes");
        assertRefused(model("y=my.F500 x", chain.toArray(Message[]::new)), "nested more than 100 deep");
        assertThat(run(model("y=my.F99 x", chain.toArray(Message[]::new)))
                        .getFirst()
                        .getDouble(0))
                .isEqualTo(2);
    }

    @Test
    void capturesCountInCyclesAndMustBeDefined() {
        ModelText cyclic = new ModelText(18, "c:bool[]; b=Neg a");
        cyclic.graph.add(1, node("a=If c", branch("then_branch", "t", node("t=Neg b")), branch("else_branch", "c")));
        assertRefused(cyclic.bytes(), "the graph has a cycle");

        ModelText open = new ModelText(18, "c:bool[]; b=Neg a");
        open.graph.add(1, node("a=If c", branch("then_branch", "t", node("t=Neg q")), branch("else_branch", "c")));
        assertRefused(open.bytes(), "(If) > node 0 \"t\" (Neg): nothing defines its input \"q\"");
    }
}
