package dev.weft.text.tokenize;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** Where the special tokens go around one text or two, and each part's type id. Every post-processor comes to this. */
final class Template {
    private sealed interface Part {
        int typeId();
    }

    private record Text(int index, int typeId) implements Part {}

    private record Special(Tokens tokens, int typeId) implements Part {}

    private final List<Part> parts;
    private final int specialCount;

    private Template(List<Part> parts) {
        this.parts = parts;
        specialCount = parts.stream()
                .mapToInt(part ->
                        part instanceof Special special ? special.tokens().size() : 0)
                .sum();
    }

    /** What a post-processor, which may be absent, does with one text or with a pair. */
    static Template read(Json json, boolean pair) {
        List<Part> bare = pair ? List.of(new Text(0, 0), new Text(1, 1)) : List.of(new Text(0, 0));
        return new Template(json.isAbsent() ? bare : process(json, bare, bare));
    }

    int specialCount() {
        return specialCount;
    }

    Pipeline.Result fill(Tokens... texts) {
        int length = 0;
        for (Part part : parts) {
            length += tokens(part, texts).size();
        }
        int[] ids = new int[length];
        int[] typeIds = new int[length];
        String[] spellings = new String[length];
        int at = 0;
        for (Part part : parts) {
            Tokens tokens = tokens(part, texts);
            tokens.copyTo(ids, spellings, at);
            Arrays.fill(typeIds, at, at + tokens.size(), part.typeId());
            at += tokens.size();
        }
        return new Pipeline.Result(ids, typeIds, spellings);
    }

    private static Tokens tokens(Part part, Tokens[] texts) {
        return switch (part) {
            case Text text -> texts[text.index()];
            case Special special -> special.tokens();
        };
    }

    private static List<Part> process(Json json, List<Part> bare, List<Part> soFar) {
        Json type = json.get("type");
        boolean pair = bare.size() == 2;
        if (type.text().equals("ByteLevel")) {
            return soFar; // It changes only offsets.
        }
        if (type.text().equals("Sequence")) {
            List<Part> parts = soFar;
            for (Json processor : json.get("processors").list()) {
                parts = process(processor, bare, parts);
            }
            return parts;
        }
        List<Part> parts = switch (type.text()) {
            case "TemplateProcessing" -> template(json, pair);
            case "BertProcessing" ->
                enclose(json, pair ? List.of(new Text(1, 1), special(json.get("sep"), 1)) : List.of());
            case "RobertaProcessing" -> {
                Part separator = special(json.get("sep"), 0);
                yield enclose(json, pair ? List.of(separator, new Text(1, 0), separator) : List.of());
            }
            default ->
                throw type.unsupported(
                        "post-processor",
                        "TemplateProcessing, BertProcessing, RobertaProcessing, ByteLevel and Sequence");
        };
        if (!soFar.equals(bare)) {
            throw json.fault("a second post-processor that adds special tokens is not supported");
        }
        return parts;
    }

    private static List<Part> enclose(Json json, List<Part> second) {
        List<Part> parts =
                new ArrayList<>(List.of(special(json.get("cls"), 0), new Text(0, 0), special(json.get("sep"), 0)));
        parts.addAll(second);
        return parts;
    }

    private static Part special(Json textAndId, int typeId) {
        Tokens tokens = new Tokens(1);
        tokens.add(textAndId.pair().getLast().id(), textAndId.pair().getFirst().text());
        return new Special(tokens, typeId);
    }

    private static List<Part> template(Json json, boolean pair) {
        List<Part> parts = new ArrayList<>();
        for (Json piece : json.get(pair ? "pair" : "single").list()) {
            boolean isText = piece.has("Sequence");
            Json body = piece.get(isText ? "Sequence" : "SpecialToken");
            String name = body.get("id").text();
            int typeId = body.get("type_id").id();
            if (!isText) {
                parts.add(new Special(specialTokens(json.get("special_tokens").get(name)), typeId));
            } else if (name.equals("A") || (pair && name.equals("B"))) {
                parts.add(new Text(name.equals("A") ? 0 : 1, typeId));
            } else {
                throw body.get("id").expected(pair ? "A or B" : "A");
            }
        }
        return parts;
    }

    private static Tokens specialTokens(Json json) {
        List<Json> ids = json.get("ids").list();
        List<Json> texts = json.get("tokens").list();
        if (ids.size() != texts.size()) {
            throw json.fault("it has " + ids.size() + " ids but " + texts.size() + " tokens");
        }
        Tokens tokens = new Tokens(ids.size());
        for (int i = 0; i < ids.size(); i++) {
            tokens.add(ids.get(i).id(), texts.get(i).text());
        }
        return tokens;
    }
}
