package dev.weft.text;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.json.JsonReadFeature;
import com.fasterxml.jackson.core.util.JsonRecyclerPools;
import dev.weft.WeftException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** Where a model's files lie, and what the configuration files that Hugging Face puts beside the tokenizer say. */
record ModelFiles(Path model, Path tokenizer) {
    private static final List<String> MODELS =
            List.of("model.onnx", "model.weft", "onnx/model.onnx", "onnx/model.weft");
    private static final String POOLING_MODE = "pooling_mode";
    private static final Map<String, Pooling> POOLINGS = Map.of(
            "mean", Pooling.MEAN,
            "mean_tokens", Pooling.MEAN,
            "cls", Pooling.CLS,
            "cls_token", Pooling.CLS,
            "lasttoken", Pooling.LAST_TOKEN);

    /** Python writes NaN and Infinity. */
    private static final JsonFactory JSON = JsonFactory.builder()
            .recyclerPool(JsonRecyclerPools.nonRecyclingPool())
            .enable(JsonReadFeature.ALLOW_NON_NUMERIC_NUMBERS)
            .build();

    static ModelFiles in(Path folder) {
        if (!Files.isDirectory(folder)) {
            throw new WeftException(folder + (Files.exists(folder) ? ": not a folder" : ": no such folder")
                    + "; a text model is a folder with model.onnx and tokenizer.json");
        }
        Path model = MODELS.stream()
                .map(folder::resolve)
                .filter(Files::exists)
                .findFirst()
                .orElseThrow(() -> new WeftException(folder + ": it has none of " + String.join(", ", MODELS)
                        + "; give an ONNX file one of those names, or export a model of another format to ONNX"));
        return new ModelFiles(model, folder.resolve("tokenizer.json"));
    }

    /** The length that sentence-transformers would cut texts to, or {@link Integer#MAX_VALUE}. */
    int maxLength() {
        int trained = limit("sentence_bert_config.json", "max_seq_length");
        return trained < Integer.MAX_VALUE
                ? trained
                : Math.min(
                        limit("tokenizer_config.json", "model_max_length"),
                        limit("config.json", "max_position_embeddings"));
    }

    /** These files say that there is none with null, -1 or 1e30. */
    private int limit(String file, String key) {
        return settings(tokenizer.resolveSibling(file)).get(key) instanceof Double value && value >= 1
                ? value.intValue()
                : Integer.MAX_VALUE;
    }

    /** For a model that gives only its tokens' vectors. */
    Pooling pooling() {
        if (Files.isDirectory(dense())) {
            throw new WeftException("it lacks the layer in " + dense()
                    + "; export it with sentence-transformers' layers, or choose a pooling to go without");
        }
        String mode = poolingMode();
        Pooling pooling = mode.isEmpty() ? Pooling.MEAN : POOLINGS.get(mode);
        if (pooling == null) {
            throw new WeftException(poolingFile() + ": pooling by " + mode
                    + " is not supported; choose the mean, the first token or the last");
        }
        return pooling;
    }

    /** Vectors that are not made as in training look as good as any, and only rank worse. */
    void warnUnlessTrainedWith(Pooling chosen) {
        try {
            String mode = poolingMode();
            if (!mode.isEmpty() && POOLINGS.get(mode) != chosen) {
                TextModel.warn(poolingFile() + " asks for pooling by " + mode + ", but the pooling is "
                        + chosen.name().toLowerCase(Locale.ROOT));
            }
        } catch (WeftException unreadable) {
            // Whoever chooses a pooling does not need the file.
            TextModel.warn(String.valueOf(unreadable.getMessage()));
        }
        if (Files.isDirectory(dense())) {
            TextModel.warn("the vectors go without the layer in " + dense());
        }
    }

    private Path dense() {
        return tokenizer.resolveSibling("2_Dense");
    }

    private Path poolingFile() {
        return tokenizer.resolveSibling("1_Pooling/config.json");
    }

    /** As the file spells it, or empty. */
    private String poolingMode() {
        Map<String, Object> settings = settings(poolingFile());
        List<String> modes = settings.get(POOLING_MODE) instanceof String mode
                ? List.of(mode)
                : settings.keySet().stream()
                        .filter(key -> key.startsWith(POOLING_MODE + "_") && Boolean.TRUE.equals(settings.get(key)))
                        .map(key -> key.substring(POOLING_MODE.length() + 1))
                        .toList();
        return String.join(" and ", modes);
    }

    /** The numbers, booleans and strings at the top level of a file, or none if there is no such file. */
    private static Map<String, Object> settings(Path file) {
        Map<String, Object> settings = new LinkedHashMap<>();
        if (!Files.isRegularFile(file)) {
            return settings;
        }
        try (JsonParser json = JSON.createParser(Files.newInputStream(file))) {
            if (json.nextToken() != JsonToken.START_OBJECT) {
                throw new WeftException(file + ": not a JSON object");
            }
            for (String key = json.nextFieldName(); key != null; key = json.nextFieldName()) {
                switch (json.nextToken()) {
                    case VALUE_NUMBER_INT, VALUE_NUMBER_FLOAT -> settings.put(key, json.getDoubleValue());
                    case VALUE_TRUE, VALUE_FALSE -> settings.put(key, json.getBooleanValue());
                    case VALUE_STRING -> settings.put(key, json.getText());
                    default -> json.skipChildren();
                }
            }
            return settings;
        } catch (JsonProcessingException failure) {
            throw new WeftException(file + ": not valid JSON: " + failure.getOriginalMessage(), failure);
        } catch (IOException failure) {
            throw new WeftException(file + ": cannot be read: " + failure, failure);
        }
    }
}
