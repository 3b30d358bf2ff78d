package dev.weft.text.tokenize;

import dev.weft.WeftException;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;

/** A model's tokens and their ids, both ways. */
final class Vocabulary {
    static final int ID_LIMIT = 1 << 24;

    private final Trie trie = new Trie();
    private final int[] byteIds = new int[256];
    private String[] texts = new String[256];
    private int size;

    /** Reads an object from token to id, or Unigram's array of tokens with scores. */
    Vocabulary(Json json) {
        if (json.isList()) {
            List<Json> entries = json.list();
            for (int id = 0; id < entries.size(); id++) {
                add(entries.get(id).pair().getFirst().text(), id);
            }
        } else {
            json.forEachMember((text, id) -> add(text, id.id()));
        }
        HexFormat hex = HexFormat.of().withUpperCase();
        Arrays.setAll(byteIds, b -> trie.get("<0x" + hex.toHexDigits((byte) b) + ">"));
    }

    private void add(String text, int id) {
        if (id >= texts.length) {
            texts = Arrays.copyOf(texts, 2 * id);
        }
        texts[id] = text;
        trie.put(text, id);
        size++;
    }

    Trie trie() {
        return trie;
    }

    int size() {
        return size;
    }

    /** A token's id, or {@link Trie#NONE}. */
    int id(String text) {
        return trie.get(text);
    }

    /** The id of a token that the file names at {@code place}. */
    int require(String text, Json place) {
        int id = id(text);
        if (id == Trie.NONE) {
            throw place.fault("the token " + Json.quote(text) + " is not in the vocabulary");
        }
        return id;
    }

    /** For a character that is not in the vocabulary, when the unknown token at {@code place} is not either. */
    static WeftException noTokenFor(int character, String place) {
        return new WeftException("%s: the vocabulary has neither U+%04X, which is in the text, nor an unknown token"
                .formatted(place, character));
    }

    String text(int id) {
        return texts[id];
    }

    /** The ids of the tokens such as {@code <0x0A>} that spell a text in UTF-8; none if one of them is missing. */
    int[] spellInBytes(String text) {
        byte[] bytes = text.getBytes(StandardCharsets.UTF_8);
        int[] ids = new int[bytes.length];
        for (int i = 0; i < bytes.length; i++) {
            ids[i] = byteIds[bytes[i] & 0xFF];
            if (ids[i] == Trie.NONE) {
                return new int[0];
            }
        }
        return ids;
    }
}
