package dev.weft.text.tokenize;

import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.IntStream;

/** Builds the table of the normaliser "Precompiled". */
final class CharacterMaps {
    private static final int BLOCK = 256;

    private CharacterMaps() {}

    /** A small likeness of SentencePiece's NFKC table, with keys that are prefixes of others. */
    static String likeNfkc() {
        Map<String, String> rules = new TreeMap<>(Map.of(
                "\u0001",
                "",
                "\t",
                " ",
                "\n",
                " ",
                "\r",
                " ",
                "\u200D",
                " ",
                "▁",
                " ",
                "e\u0301",
                "é",
                "e\u0323\u0302",
                "ệ",
                "ｶﾞ",
                "ガ",
                "²\u0301",
                "never"));
        IntStream.concat(IntStream.range(0xA0, 0xC0), "\u3000ｶﾞﬁ™Ａ①𝐀".codePoints())
                .mapToObj(Character::toString)
                .filter(key -> !NormalForm.NFKC.apply(key).equals(key))
                .forEach(key -> rules.put(key, NormalForm.NFKC.apply(key)));
        return of(rules);
    }

    /** Wastes room to stay simple: each node's children get a block of their own, with the leaf's value first. */
    static String of(Map<String, String> rules) {
        List<int[]> blocks = new ArrayList<>(List.of(new int[BLOCK], new int[BLOCK]));
        blocks.getFirst()[0] = BLOCK << 10;
        ByteArrayOutputStream replacements = new ByteArrayOutputStream();
        rules.forEach((key, replacement) -> {
            int base = BLOCK;
            int at = 0;
            for (byte each : key.getBytes(StandardCharsets.UTF_8)) {
                at = base + (each & 0xFF);
                int[] block = blocks.get(at / BLOCK);
                if (block[at % BLOCK] == 0) {
                    int offset = at ^ (blocks.size() * BLOCK);
                    block[at % BLOCK] = offset << 10 | (each & 0xFF);
                    blocks.add(new int[BLOCK]);
                }
                base = at ^ (block[at % BLOCK] >>> 10);
            }
            blocks.get(at / BLOCK)[at % BLOCK] |= 1 << 8;
            blocks.get(base / BLOCK)[0] = 1 << 31 | replacements.size();
            replacements.writeBytes((replacement + "\0").getBytes(StandardCharsets.UTF_8));
        });
        int trieBytes = blocks.size() * BLOCK * Integer.BYTES;
        ByteBuffer table = ByteBuffer.allocate(Integer.BYTES + trieBytes + replacements.size())
                .order(ByteOrder.LITTLE_ENDIAN);
        table.putInt(trieBytes);
        blocks.stream().flatMapToInt(IntStream::of).forEach(table::putInt);
        return Base64.getEncoder()
                .encodeToString(table.put(replacements.toByteArray()).array());
    }
}
