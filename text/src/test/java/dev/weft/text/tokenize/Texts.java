package dev.weft.text.tokenize;

import java.util.ArrayList;
import java.util.List;
import java.util.Random;

/** Text that is hard on tokenizers. */
final class Texts {
    static final List<String> CHOSEN = List.of(
            "",
            " ",
            "The quick brown fox isn't jumping; they'll say I'M 12345.678 times \"unaffable\"!",
            "  two  spaces,\ttab\r\nand lines\n\n  at the end   ",
            "Caf\u00E9 cafe\u0301 na\u00EFve \u00C5ngstr\u00F6m \u212B Stra\u00DFe \u0130stanbul \u0131 Vie\u0323\u0302t",
            "ΟΔΥΣΣΕΥΣ ὈΔΥΣΣΕΎΣ, Привет, мир! Йод",
            "我爱北京天安门。日本語のテキスト、ｶﾞｷﾞ ＡＢＣ１２３ 𠀀𫠠 한국어 \u1112\u1161\u11AB",
            "مرحبا بالعالم \u0600١٢٣ שָׁלוֹם नमस्ते क्षत्रिय สวัสดีครับ กำ",
            "😀 👍🏽 👨\u200D👩\u200D👧 🇩🇪🇫🇷 ❤\uFE0F 1\uFE0F\u20E3 ™\uFE0F 🫠",
            "nul\0 bell\u0007 \u001B[0m \u001F\u007F\u0085\u00A0\u00AD\u200B\u2028\u3000\uFEFF\uFFFD\uE000\uFFFF",
            "\uFEFFﬁ ½ x² ① Ⅻ ㍿ … ǅ ſ ``quoted'' ▁mark▁▁ a_b $3+4=7 <a href='x'>",
            "[CLS] a[MASK]b [SEP] <s> <mask>  x</s><unk> [UNK] <|endoftext|> <0x41> ##ing",
            "aaaaaaa 1000000 ....... hahahahaha " + "long".repeat(26));

    private static final List<String> FRAGMENTS = List.of(String.join(
                    "|",
                    " | | | |  |   |\n|\r\n|\t|\u00A0|\u3000|▁|a|b|e|t|th|the|ing|ab|aa|A|The|'s|'T|'ll|0|1|23|.|,|-|_|!",
                    "é|e\u0301|\u0323|\u0301|ß|Σ|中|文|한|ｶ|ﾞ|ﬁ|²|😀|\u200D|\u0001|<mask>|[MASK]|<s>|</s>|<unk>|new|New York")
            .split("\\|"));

    /** Blocks that are full of marks, compatibility forms and symbols; each is a start and a length. */
    private static final int[] BLOCKS = {
        0, 0x80, 0x80, 0x300, 0x300, 0x70, 0x370, 0x500, 0x900, 0x700, 0x1100, 0x100, 0x1E00, 0x1600, 0xAC00, 0x100,
        0xFB00, 0x500, 0x1D400, 0x400, 0x1F1E6, 0x500
    };

    private Texts() {}

    /** The chosen texts and {@code count} random ones. */
    static List<String> sample(long seed, int count) {
        Random random = new Random(seed);
        List<String> texts = new ArrayList<>(CHOSEN);
        for (int i = 0; i < count; i++) {
            texts.add(random(random, random.nextInt(1, 30)));
        }
        return texts;
    }

    static String random(Random random, int fragments) {
        StringBuilder text = new StringBuilder();
        int oddness = random.nextInt(3) * 4;
        for (int i = 0; i < fragments; i++) {
            if (random.nextInt(10) < oddness) {
                int block = 2 * random.nextInt(BLOCKS.length / 2);
                int c = BLOCKS[block] + random.nextInt(BLOCKS[block + 1]);
                text.appendCodePoint(Character.isDefined(c) ? c : '?');
            } else {
                text.append(FRAGMENTS.get(random.nextInt(FRAGMENTS.size())));
            }
        }
        return text.toString();
    }
}
