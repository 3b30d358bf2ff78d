package dev.weft.train;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weft.WeftException;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class CallbackSettingsTest {
    private static Callback parse(String text) {
        List<Callback> callbacks = Callbacks.parse(text, _ -> {});
        assertThat(callbacks).hasSize(1);
        return callbacks.getFirst();
    }

    private static byte[] state(Callback callback) throws IOException {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        callback.serialize(new DataOutputStream(bytes));
        return bytes.toByteArray();
    }

    private static void restore(Callback callback, byte[] state) throws IOException {
        callback.deserialize(new DataInputStream(new ByteArrayInputStream(state)));
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "profiler { sync: true skip_init: true }",
                "profiler { sync: false skip_init: true trace_dir: \"a \\\"b\\\" \\\\ # {c}\\n\" }",
                "print_statistics { }",
                "timer { skip_steps: 3 }",
                "progress_bar { batch_interval: 50 }",
                "history { file: \"out/history.csv\" }",
                "early_stopping { patience: 2 }",
                "save_best { file: \"best.onnx\" metric: \"accuracy\" highest: false }",
                "clip_gradient_norm { value: 0.5 global_norm: true }",
                "check_nan { batch_interval: 7 }",
                "check_gradients { step_size: 1.0E-4 error_on_failure: true batch_interval: 9 }",
                "step_learning_rate { step: 2 amt: 0.1 }",
                "drop_fixed_learning_rate { drop_epoch: [3, 5] amt: 0.1 }",
                "adaptive_learning_rate { patience: 1 amt: 0.5 }",
                "linear_growth_learning_rate { start: 0.1 target: 0.4 num_epochs: 3 }",
                "poly_learning_rate { start: 0.1 end_lr: 0.01 power: 2.0 max_iter: 100 }",
                "cosine_decay_learning_rate { lr_max: 0.1 lr_min: 0.01 warmup_steps: 5 decay_steps: 95 }"
            })
    void textCopyAndStateRoundTrip(String text) throws IOException {
        Callback callback = parse(text);
        assertThat(callback.asText()).isEqualTo(text).startsWith(callback.name() + " {");

        Callback copy = callback.copy();
        assertThat(copy).isNotSameAs(callback).hasSameClassAs(callback);
        assertThat(copy.asText()).isEqualTo(text);

        restore(copy, state(callback));
        assertThat(state(copy)).isEqualTo(state(callback));
    }

    @Test
    void readsSeveralInAnyOfProtobufsSpellings() {
        String text = """
                callback { profiler {} }  # as in LBANN's files
                timer, drop_fixed_learning_rate{drop_epoch:1 drop_epoch: 2, amt: .5}
                save_best { file: 'b.weft' metric: 'accuracy' } check_nan { batch_interval: -4 }
                """;
        assertThat(Callbacks.parse(text, _ -> {}))
                .extracting(Callback::asText)
                .containsExactly(
                        "profiler { sync: false skip_init: false }",
                        "timer { skip_steps: 0 }",
                        "drop_fixed_learning_rate { drop_epoch: [1, 2] amt: 0.5 }",
                        "save_best { file: \"b.weft\" metric: \"accuracy\" highest: true }",
                        "check_nan { }");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            profile {}                                | there is no callback 'profile'; the callbacks are adaptive
            profiler { synk: true }                   | profiler has no setting 'synk'; it has sync, skip_init
            profiler { sync: 1 }                      | profiler: sync must be true or false, but is 1
            profiler { sync: true sync: false }       | sync takes one value, but has 2
            profiler { sync true }                    | :1:17: expected ':', found 't'
            profiler { sync: true                     | expected a setting or '}', found the end
            history { file: "a.csv }                  | expected a closing quote
            history { file: a.csv }                   | file must be text in quotes
            history { file: "model.onnx" }            | file must be a .csv file
            save_best { file: "best" }                | file must be an .onnx or a .weft file
            timer { skip_steps: 1.5 }                 | skip_steps must be a whole number
            early_stopping { patience: -1 }           | patience must be finite and at least 0, but is -1
            clip_gradient_norm { valu: 1 }            | needs the setting value, but has only valu
            clip_gradient_norm { value: 1e999 }       | value must be finite
            clip_gradient_norm { value: 0 }           | value must be above 0
            step_learning_rate { step: 0 amt: 1 }     | step must be at least 1
            drop_fixed_learning_rate { drop_epoch: [1 | expected a value, found the end
            """)
    void refusesBadText(String text, String message) {
        assertThatThrownBy(() -> parse(text)).isInstanceOf(WeftException.class).hasMessageContaining(message);
    }

    @Test
    void theProfilerDescribesAndRestoresBothSettings() throws IOException {
        ProfilerCallback restored = new ProfilerCallback();
        assertThat(restored.description()).isEqualTo("profiler\n  sync: false\n  skip_init: false");
        restore(restored, state(new ProfilerCallback(true, true)));
        assertThat(restored.asText()).isEqualTo("profiler { sync: true skip_init: true }");
        assertThat(restored.isRecording()).isFalse();
    }

    @Test
    void aUsersCallbackHasAnIntervalATextFormAndNoCopy() throws IOException {
        class Counter extends Callback {
            Counter(int interval) {
                super(interval);
            }

            @Override
            protected Map<String, Object> settings() {
                return Map.of("label", "x");
            }
        }
        Callback counter = new Counter(0);
        restore(counter, state(new Counter(3)));
        assertThat(counter.asText()).isEqualTo("Counter { label: \"x\" batch_interval: 3 }");
        assertThatThrownBy(counter::copy).hasMessageContaining("Counter cannot be copied");
    }

    @Test
    void refusesStateThatIsNewer() throws IOException {
        Callback callback = Callbacks.earlyStopping(1);
        byte[] state = state(callback);
        state[3] = 2;
        assertThatThrownBy(() -> restore(callback, state)).hasMessageContaining("early_stopping has format version 2");
    }

    /** Each line of the fixture has a text form and a state in hexadecimal. */
    @Test
    void readsVersion1() throws IOException {
        try (InputStream in = CallbackSettingsTest.class.getResourceAsStream("callbacks-version-1.txt")) {
            List<String> lines = new String(in.readAllBytes(), StandardCharsets.UTF_8)
                    .lines()
                    .toList();
            assertThat(lines).hasSize(5);
            for (String line : lines) {
                String[] parts = line.split("\t", -1);
                Callback callback = parse(parts[0]);
                restore(callback, HexFormat.of().parseHex(parts[1]));
                assertThat(HexFormat.of().formatHex(state(callback))).isEqualTo(parts[1]);
                assertThat(callback.asText()).isEqualTo(parts[0]);
            }
        }
    }
}
