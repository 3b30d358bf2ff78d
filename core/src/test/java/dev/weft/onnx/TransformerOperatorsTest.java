package dev.weft.onnx;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import ai.onnxruntime.OrtException;
import dev.weft.Model;
import dev.weft.Port;
import dev.weft.Weft;
import dev.weft.WeftException;
import dev.weft.graph.Scalars;
import dev.weft.onnx.ModelText.Message;
import dev.weft.tensor.Tensor;
import java.io.IOException;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Attention and the fused operators of ONNX Runtime's optimisers, compiled once and compared with ONNX Runtime at
 * several sizes. In the texts, {@code b} is the batch, {@code s} the new tokens, {@code p} the past ones and {@code t}
 * both; {@code $} abbreviates the domain, and {@code :f} and {@code :i} float32 and int32.
 */
class TransformerOperatorsTest {
    private static final long[][] SIZES = {{2, 5, 0}, {3, 1, 6}, {1, 18, 3}};

    private static final String HEADS = "q:f[b,4,s,8]; k:f[b,2,s,8]; v:f[b,2,s,8]; pk:f[b,2,p,8]; pv:f[b,2,p,8]; ";
    private static final String PROJECTION = "x:f[b,s,6]; w:f[6,24]; c:f[24]; ";
    private static final String SEQUENCES = "q:f[b,s,8]; k:f[b,s,8]; v:f[b,s,8]; ";
    private static final String TOTAL = "all:f[t]; n=Size all; total=Cast n to=6; last:i[b]; ";
    private static final String GROUPED = TOTAL + "q:f[b,s,64]; k:f[b,s,32]; v:f[b,s,32]; ";
    private static final String CACHE = "pk:f[b,2,p,16]; pv:f[b,2,p,16]; ";
    private static final String ANGLES = "cos:f[32,8]; sin:f[32,8]; ";
    private static final String GQA = "y,ck,cv=$GroupQueryAttention num_heads=4 kv_num_heads=2 ";
    private static final String FLEX = "ai.onnx.preview.FlexAttention ";
    private static final String TABLES = "ids:i[b,s]; words:f[7,8]; places:f[20,8]; g:f[8]; c:f[8]; ";

    @TempDir
    Path folder;

    @ParameterizedTest
    @ValueSource(
            strings = {
                HEADS + "y,ck,cv=Attention q k v _ pk pv is_causal=1",
                HEADS + "m:f[b,4,s,t]; y,ck,cv,z=Attention q k v m pk pv scale=0.3 qk_matmul_output_mode=3",
                HEADS + "m:bool[b,1,s,t]; y,ck,cv=Attention q k v m pk pv softcap=1.5",
                "q:f[b,s,16]; k:f[b,t,4]; v:f[b,t,6]; count:int64[b];"
                        + " y=Attention q k v _ _ _ count q_num_heads=4 kv_num_heads=1",
                "x:f[b,s,16]; c:f[20,3]; d:f[20,3]; ids:int64[b,s];"
                        + " y=RotaryEmbedding x c d ids num_heads=2 rotary_embedding_dim=6 interleaved=1",
                "x:f[b,s,8]; g:f[8]; y,r=SimplifiedLayerNormalization x g epsilon=0.01",
                PROJECTION + "count:i[b]; y=$Attention x w c count num_heads=2 mask_filter_value=-3.0",
                PROJECTION + "count:i[b]; bit:i[b]; m=Concat count bit axis=0; y=$Attention x w c m num_heads=2"
                        + " mask_filter_value=-3.0",
                PROJECTION + "bit:i[b,t]; past:f[2,b,2,p,4];"
                        + " y,z=$Attention x w c bit past num_heads=2 unidirectional=1 mask_filter_value=-3.0",
                PROJECTION + "bit:i[b,s,s]; a:f[1,2,s,s]; y=$Attention x w c bit _ a num_heads=2 scale=0.2"
                        + " qkv_hidden_sizes=[6,6,12] mask_filter_value=-3.0",
                "x:uint8[b,s,6]; w:int8[6,24]; c:f[24]; ws:f[24]; xz:uint8[]; wz:int8[24]; count:i[b];"
                        + " y=$QAttention x w c 0.7 ws count xz wz num_heads=2",
                "ids:i[b,s]; words:uint8[7,8]; places:uint8[20,8]; g:uint8[8]; z:uint8[]; bit:i[b,s];"
                        + " y,n=$QEmbedLayerNormalization ids _ words places _ g g bit 0.5 0.3 _ 0.7 0.2 z z _ z z",
                SEQUENCES + "c:f[24]; bit:i[b,t]; a:f[b,1,s,t]; pk:f[b,2,p,4]; pv:f[b,2,p,4];"
                        + " y,ck,cv,qk=$MultiHeadAttention q k v c bit a pk pv num_heads=2 mask_filter_value=-3.0",
                SEQUENCES + "pk:f[b,2,p,4]; pv:f[b,2,p,4];"
                        + " y,ck,cv=$MultiHeadAttention q k v _ _ _ pk pv num_heads=2 unidirectional=1",
                "q:f[b,s,8]; k:f[b,2,t,4]; v:f[b,2,t,4]; c:f[24]; y=$MultiHeadAttention q k v c num_heads=2",
                "q:f[b,s,8]; k:f[b,t,8]; v:f[b,t,6]; count:i[b]; y=$MultiHeadAttention q k v _ count num_heads=2",
                GROUPED + CACHE + GQA + "q k v pk pv last total",
                GROUPED + CACHE + ANGLES + GQA + "q k v pk pv last total cos sin do_rotary=1 local_window_size=3",
                GROUPED + "pk:f[b,2,30,16]; pv:f[b,2,30,16]; " + GQA + "q k v pk pv last total softcap=2.0"
                        + " smooth_softmax=1",
                TOTAL + CACHE + ANGLES + "q:f[b,s,128]; " + GQA + "q _ _ pk pv last total cos sin do_rotary=1"
                        + " rotary_interleaved=1 scale=0.1",
                GROUPED + CACHE + ANGLES + "ids:int64[b,s]; a:f[b,1,s,t]; sink:f[4]; " + GQA
                        + "q k v pk pv last total cos sin ids a sink do_rotary=1",
                GROUPED + CACHE + "full:i[b]; y,ck,cv,z=$GroupQueryAttention q k v pk pv full total num_heads=4"
                        + " kv_num_heads=2 qk_output=1; u,uk,uv,w=$GroupQueryAttention q k v pk pv full total"
                        + " num_heads=4 kv_num_heads=2 qk_output=2; return z w",
                ANGLES + "x:f[b,s,32]; ids:int64[1]; y=$RotaryEmbedding x ids cos sin",
                ANGLES + "x:f[b,3,s,20]; ids:int64[b,s];"
                        + " y=$RotaryEmbedding x ids cos sin num_heads=3 rotary_embedding_dim=16",
                TABLES + "bit:i[b,s]; kinds:f[2,8]; y,n,z=$EmbedLayerNormalization ids bit words places kinds g c bit",
                TABLES + "y,n=$EmbedLayerNormalization ids _ words places _ g c _ ids epsilon=0.1",
                SEQUENCES + "g:f[8]; c:f[8]; d:f[8]; r:f[s,8]; y,,,z=$SkipLayerNormalization q k g c d;"
                        + " u=$SkipLayerNormalization v r g; a,,,e=$SkipSimplifiedLayerNormalization q v g c;"
                        + " return y z u a e",
                "x:f[b,s,8]; c:f[8]; d=$Gelu x; e=$BiasGelu x c; f=$FastGelu x c; g=$QuickGelu x; return d e f g",
                "x:f[s,b,2,3]; y:f[b,2,4,3]; z=$FusedMatMul x y transBatchA=1 transB=1 alpha=0.5",
                "x:f[3,b,s]; y:f[3,b,2]; z=$FusedMatMul x y transBatchA=1 transBatchB=1 transA=1",
                "x:f[s,3]; w:f[4,3]; c:f[4]; y=$FusedGemm x w c transB=1 activation=HardSigmoid activation_alpha=0.3"
                        + " activation_beta=0.4",
                "x:f[b,2,s,4]; w:f[2,2,3,3]; c:f[2]; y=$FusedConv x w c x pads=[1,1,1,1] activation=Clip"
                        + " activation_params=[-0.5,2.0]; z=$FusedConv y w pads=[1,1,1,1] activation=Relu",
            })
    void agreesWithOnnxRuntime(String text) throws IOException, OrtException {
        compare(text, text);
    }

    /** ONNX Runtime has no CPU kernels for these, so it runs their definitions. */
    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "x:f[b,s,8]; c:f[8] | y=$BiasSplitGelu x c"
                        + " | u=Add x c; l,r=Split u axis=2 num_outputs=2; g=Gelu r; y=Mul l g",
                "x:f[b,s,8]; c:f[8]; r:f[b,s,8] | y=$BiasAdd x c r | y=Sum x c r",
                "x:f[s,3]; w:f[3,4]; c:f[4] | y=$GemmFastGelu x w c | u=Gemm x w c; y=$FastGelu u",
                "x:f[b,2,s,4]; c:f[b,1,1,4] | y=$BiasSoftmax x c axis=3 is_inner_broadcast=1 | u=Add x c; y=Softmax u",
                "x:f[b,2,4]; c:f[2,4] | y=$BiasSoftmax x c axis=2 is_inner_broadcast=0 | u=Add x c; y=Softmax u",
                "x:f[b,s,3,4]; g:f[4]; c:f[4]; r:f[b,4] | y,z=$SkipGroupNorm x g c r groups=2 activation=1"
                        + " | e=Unsqueeze r [1,2]; z=Add x e; u=Transpose z perm=[0,3,1,2];"
                        + " n=GroupNormalization u g c num_groups=2; h=Sigmoid n; m=Mul n h;"
                        + " y=Transpose m perm=[0,2,3,1]; return y z",
                "x:f[b,s,4,2]; w:f[3,1,3,2] | y=$NhwcConv x w | u=Transpose x perm=[0,3,1,2];"
                        + " k=Transpose w perm=[0,3,1,2]; c=Conv u k; y=Transpose c perm=[0,2,3,1]",
                "x:f[b,s,2,3,4] | y=$MultiHeadAttention x num_heads=2 | m=Transpose x perm=[3,0,1,2,4];"
                        + " r=Reshape m [0,0,0,8]; q=Gather r 0; k=Gather r 1; v=Gather r 2;"
                        + " y=$MultiHeadAttention q k v num_heads=2",
                "q:f[1,2,4,3]; k:f[1,2,4,3] | y=Attention q k k left_window_size=1 right_window_size=0"
                        + " | o=ConstantOfShape [4,4] value=[1]; l=Trilu o upper=0; u=Trilu l -1; m=Cast u to=9;"
                        + " y=Attention q k k m",
                "q:f[b,4,s,8]; k:f[b,2,t,8]; m:f[s,t] | y=" + FLEX + "q k k scale=0.4 score_mod={a:any; e=Add a m}"
                        + " | y=Attention q k k m scale=0.4",
                // A captured value has another name in a procedure, which the sequence makes of this model.
                "q:f[b,2,s,8]; k:f[b,2,t,8]; m:f[t] | l=SequenceConstruct m; j=ConcatFromSequence l axis=0;"
                        + " n=Identity j; y=" + FLEX + "q k k score_mod={a:any; e=Tanh a; f=Mul e 3.0}"
                        + " prob_mod={a:any; e=Mul a n}"
                        + " | n=Unsqueeze m [1]; v=Mul k n; h=Mul q 3.0; y=Attention h k v softcap=3.0",
            })
    void agreesWithItsDefinition(String inputs, String fused, String definition) throws IOException, OrtException {
        compare(inputs + ";" + fused, inputs + ";" + definition);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                HEADS + "y,ck,cv=Attention q k v _ pk pv is_causal=1 softcap=2.0",
                PROJECTION + "bit:i[b,s]; y=$Attention x w c bit num_heads=2",
                "q:f[b,2,s,8]; k:f[b,2,t,8]; m:f[t]; y=" + FLEX + "q k k score_mod={a:any; e=Add a m}",
                GROUPED + CACHE + ANGLES + GQA + "q k v pk pv last total cos sin do_rotary=1 smooth_softmax=1",
            })
    void attentionIsOneKernel(String text) throws IOException {
        try (Model model = Weft.load(model(25, text).write(folder))) {
            // Its two products, and the maximum and the sum of the softmax.
            assertThat(model.describe("fused", Map.of()).split("group"))
                    .filteredOn(group -> group.contains("exp("))
                    .singleElement()
                    .satisfies(group -> assertThat(group.split("total\\[] = ")).hasSize(1 + 4));
        }
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "q:f[1,3,2,4]; k:f[1,2,2,4]; y=Attention q k k | cannot share 3 among 2 heads",
                "q:f[1,2,4]; y=Attention q q q | kv_num_heads must be positive",
                "q:f[1,2,2,4]; y=Attention q q q _ q | past_key and past_value must be given together",
                "q:f[1,2,2,4]; m:f[3,2,2]; y=Attention q q q m | cannot broadcast: 3 differs from 2",
                "x:f[1,2,4]; w:f[4,12]; y=$Attention x w num_heads=2 do_rotary=1 | with do_rotary=1",
                "q:f[1,2,2,4]; y=" + FLEX + "q q q score_mod={a:any; e=NonZero a} | with NonZero in a subgraph",
                "q:f[1,2,2,4]; y=" + FLEX + "q q q prob_mod={e=Neg q} | must have one input and one output",
                "q:f[1,2,2,4]; y=" + FLEX + "q q q score_mod={a:any; e=Concat a a axis=3} | 4 differs from 2",
                "x:f[1,2,4]; w:f[4,13]; y=$Attention x w num_heads=2 | cannot split the weights in 3",
                "x:f[1,2,4]; c:f[9,2]; y=$RotaryEmbedding x [8] c c | index 9 is out of bounds",
                "x:f[1,2,4]; w:f[4,4]; y=$FusedGemm w w activation=Erf | with activation=Erf",
                "q:f[1,2,16]; y,k,v=$GroupQueryAttention q q q _ _ [2] 2 num_heads=1 kv_num_heads=1"
                        + " | index 2 is out of bounds for dimension 2 of the keys that seqlens_k counts",
                "q:f[1,2,16]; y,k,v=$GroupQueryAttention q q q _ _ [3] 4 num_heads=1 kv_num_heads=1"
                        + " | index 0 is out of bounds",
            })
    void badInputNamesTheNode(String text, String problem) {
        assertThatThrownBy(() -> {
                    try (Model model = Weft.load(model(25, text).write(folder))) {
                        model.run(inputs(model, SIZES[0]));
                    }
                })
                .isInstanceOf(WeftException.class)
                .hasMessageContainingAll("node 0", problem);
    }

    private static ModelText model(int opset, String text) {
        return new ModelText(
                opset,
                text.replace("$", "com.microsoft.").replace(":f[", ":float32[").replace(":i[", ":int32["));
    }

    private void compare(String text, String reference) throws IOException, OrtException {
        ModelText peer = model(24, reference);
        // ONNX Runtime cannot infer this output's type.
        Message floats = new Message().add(1, new Message().add(1, 1));
        peer.graph.add(13, new Message().add(1, "qk").add(2, floats));
        try (Model model = Weft.load(model(25, text).write(folder))) {
            for (long[] sizes : SIZES) {
                Map<String, Tensor> inputs = inputs(model, sizes);
                List<Tensor> expected = Runs.reference(peer.bytes(), List.copyOf(inputs.values()));
                Runs.assertClose(
                        "batch " + sizes[0], List.copyOf(model.run(inputs).values()), expected, 2e-5);
            }
            assertThat(model.compilations()).isOne();
        }
    }

    /** An integer input's name says what it holds. */
    private static Map<String, Tensor> inputs(Model model, long[] given) {
        long total = given[1] + given[2];
        Map<String, Long> sizes = Map.of("b", given[0], "s", given[1], "p", given[2], "t", total);
        Random random = new Random(total);
        Map<String, Tensor> inputs = new LinkedHashMap<>();
        for (Port port : model.inputs()) {
            long[] shape = port.shape().stream()
                    .mapToLong(size -> sizes.containsKey(size) ? sizes.get(size) : Long.parseLong(size))
                    .toArray();
            Tensor tensor = Runs.random(random, port.type(), shape);
            for (int element = 0; !port.type().isFloat() && element < tensor.elementCount(); element++) {
                long value = switch (port.name()) {
                    case "ids" -> random.nextInt(7);
                    case "count" -> random.nextLong(given[1]) + 1;
                    case "full" -> total - 1;
                    case "last" -> total - 1 - element;
                    default -> element % total == 0 ? 1 : random.nextInt(2);
                };
                Scalars.store(tensor.data(), port.type(), element, value);
            }
            inputs.put(port.name(), tensor);
        }
        return inputs;
    }
}
