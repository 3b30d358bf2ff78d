package dev.weft.text;

import com.google.protobuf.ByteString;
import com.google.protobuf.CodedOutputStream;
import dev.weft.Model;
import dev.weft.Weft;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * Writes ONNX text models from statements that semicolons part: {@code name:type[sizes]} is an input, {@code a=Op b c
 * attribute=1} a node, and {@code return a b} the outputs. An argument such as {@code [1,2]} is a list of integers, and
 * {@code WORDS}, {@code TYPES} and {@code PLACES} are tables of vectors to gather from.
 */
final class SmallModel {
    static final int WIDTH = 6;
    static final int POSITIONS = 21;

    /** After the four special tokens, which are padding, unknown, first and separator, come the letters. */
    static final float[][] WORDS = table(30, 1);

    static final float[][] TYPES = table(2, 2);
    static final float[][] PLACES = table(POSITIONS, 3);

    private static final List<String> TYPE_CODES =
            List.of("", "float32", "", "", "", "", "int32", "int64", "string", "bool");

    private SmallModel() {}

    private static float[][] table(int rows, long seed) {
        Random random = new Random(seed);
        float[][] table = new float[rows][WIDTH];
        for (float[] row : table) {
            for (int column = 0; column < WIDTH; column++) {
                row[column] = (float) random.nextGaussian();
            }
        }
        return table;
    }

    /** Each letter between spaces is a token. The truncation and the template are JSON. */
    static String tokenizerJson(String truncation, String template) {
        String letters = IntStream.range(0, 26)
                .mapToObj(letter -> "\"" + (char) ('a' + letter) + "\":" + (letter + 4))
                .collect(Collectors.joining(","));
        return """
                {"version":"1.0", "truncation":%s, "padding":null, "added_tokens":[], "normalizer":null,
                 "pre_tokenizer":{"type":"BertPreTokenizer"}, "post_processor":%s, "decoder":null,
                 "model":{"type":"WordPiece", "unk_token":"[UNK]", "continuing_subword_prefix":"##",
                  "max_input_chars_per_word":100, "vocab":{"[PAD]":0,"[UNK]":1,"[CLS]":2,"[SEP]":3,%s}}}
                """.formatted(truncation, template, letters);
    }

    static String tokenizerJson(String truncation) {
        return tokenizerJson(truncation, "{\"type\":\"BertProcessing\",\"sep\":[\"[SEP]\",3],\"cls\":[\"[CLS]\",2]}");
    }

    static Tokenizer tokenizer(String json) {
        return Tokenizer.load(new ByteArrayInputStream(json.getBytes(StandardCharsets.UTF_8)));
    }

    static Tokenizer tokenizer() {
        return tokenizer(tokenizerJson("null"));
    }

    static Model load(String text) {
        return Weft.load(bytes(text));
    }

    static Path write(Path folder, String text) throws IOException {
        Files.write(folder.resolve("model.onnx"), bytes(text));
        Files.writeString(folder.resolve("tokenizer.json"), tokenizerJson("null"));
        return folder;
    }

    static byte[] bytes(String text) {
        List<Object> graph = new ArrayList<>(List.of(
                2, "small", 5, weights("WORDS", WORDS), 5, weights("TYPES", TYPES), 5, weights("PLACES", PLACES)));
        for (String statement : text.split(";", -1)) {
            List<String> words = List.of(statement.strip().split("\\s+", -1));
            if (words.getFirst().equals("return")) {
                words.stream().skip(1).forEach(name -> graph.addAll(List.of(12, message(1, name))));
            } else if (words.getFirst().contains("=")) {
                graph.addAll(List.of(1, node(words, graph)));
            } else {
                graph.addAll(List.of(11, input(words.getFirst())));
            }
        }
        return message(1, 8, 7, message(graph.toArray()), 8, message(2, 17)).toByteArray();
    }

    private static ByteString weights(String name, float[][] table) {
        List<Object> fields = new ArrayList<>(List.of(1, table.length, 1, WIDTH, 2, 1, 8, name));
        for (float[] row : table) {
            for (float value : row) {
                fields.addAll(List.of(4, value));
            }
        }
        return message(fields.toArray());
    }

    private static ByteString input(String declaration) {
        int colon = declaration.lastIndexOf(':');
        String[] parts = declaration.substring(colon + 1).split("[\\[,\\]]", 0);
        List<Object> sizes = new ArrayList<>();
        for (String size : Arrays.asList(parts).subList(1, parts.length)) {
            sizes.addAll(List.of(1, size.matches("\\d+") ? message(1, Integer.parseInt(size)) : message(2, size)));
        }
        ByteString type = message(1, TYPE_CODES.indexOf(parts[0]), 2, message(sizes.toArray()));
        return message(1, declaration.substring(0, colon), 2, message(1, type));
    }

    private static ByteString node(List<String> words, List<Object> graph) {
        String[] head = words.getFirst().split("=", -1);
        List<Object> fields = new ArrayList<>(List.of(4, head[1]));
        Arrays.stream(head[0].split(",", -1)).forEach(name -> fields.addAll(List.of(2, name)));
        for (String word : words.subList(1, words.size())) {
            String[] attribute = word.split("=", -1);
            if (attribute.length == 2) {
                boolean list = attribute[0].equals("axes") || attribute[0].equals("perm");
                List<Object> values = new ArrayList<>(List.of(1, attribute[0], 20, list ? 7 : 2));
                values.addAll(integers(list ? 8 : 3, attribute[1]));
                fields.addAll(List.of(5, message(values.toArray())));
            } else if (word.startsWith("[")) {
                String name = "list" + graph.size();
                List<Object> values = integers(7, word.substring(1, word.length() - 1));
                values.addAll(List.of(1, values.size() / 2, 2, 7, 8, name));
                graph.addAll(List.of(5, message(values.toArray())));
                fields.addAll(List.of(1, name));
            } else {
                fields.addAll(List.of(1, word));
            }
        }
        return message(fields.toArray());
    }

    private static List<Object> integers(int field, String list) {
        List<Object> fields = new ArrayList<>();
        Arrays.stream(list.split(",", -1)).forEach(value -> fields.addAll(List.of(field, Integer.parseInt(value))));
        return fields;
    }

    /** Takes each field's number, and then its value. */
    private static ByteString message(Object... fields) {
        ByteString.Output bytes = ByteString.newOutput();
        CodedOutputStream out = CodedOutputStream.newInstance(bytes, 64);
        try {
            for (int place = 0; place < fields.length; place += 2) {
                int number = (Integer) fields[place];
                switch (fields[place + 1]) {
                    case Integer value -> out.writeInt64(number, value);
                    case Float value -> out.writeFloat(number, value);
                    case String text -> out.writeString(number, text);
                    case Object nested -> out.writeBytes(number, (ByteString) nested);
                }
            }
            out.flush();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return bytes.toByteString();
    }
}
