package dev.weft.text.tokenize;

import static org.assertj.core.api.Assertions.fail;

import ai.djl.huggingface.tokenizers.jni.LibUtils;
import ai.djl.huggingface.tokenizers.jni.TokenizersLibrary;
import dev.weft.WeftException;
import dev.weft.text.Encoding;
import dev.weft.text.Tokenizer;
import java.io.ByteArrayInputStream;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.List;
import java.util.function.LongSupplier;
import java.util.function.Supplier;
import java.util.stream.Collectors;

/** One file, loaded by Weft and by Hugging Face's library. DJL's binding is used bare: its front end overrides files. */
final class Comparison implements AutoCloseable {
    private static final TokenizersLibrary PEER = TokenizersLibrary.LIB;
    private static final Outcome REFUSED = new Outcome(List.of("refused"), List.of(), List.of());

    private record Outcome(List<String> tokens, List<Long> ids, List<Long> typeIds) {
        Outcome(List<String> tokens, long[] ids, long[] typeIds) {
            this(
                    tokens,
                    Arrays.stream(ids).boxed().toList(),
                    Arrays.stream(typeIds).boxed().toList());
        }
    }

    private final Tokenizer tokenizer;
    private final long peer;

    Comparison(Object json) {
        LibUtils.checkStatus();
        tokenizer = load(json);
        peer = PEER.createTokenizerFromString(json.toString());
        PEER.disablePadding(peer);
    }

    static Tokenizer load(Object json) {
        return Tokenizer.load(new ByteArrayInputStream(json.toString().getBytes(StandardCharsets.UTF_8)));
    }

    /** Compares each text alone, and every third as a pair with the one before. */
    static void checkAll(Object json, List<String> texts) {
        try (Comparison comparison = new Comparison(json)) {
            for (int i = 0; i < texts.size(); i++) {
                comparison.check(texts.get(i));
                if (i % 3 == 1) {
                    comparison.check(texts.get(i - 1), texts.get(i));
                }
            }
        }
    }

    boolean agrees(String text) {
        return ours(() -> tokenizer.encode(text)).equals(theirs(() -> PEER.encode(peer, text, true)));
    }

    void check(String text) {
        if (!agrees(text)) {
            String small = shrink(text);
            report(small, ours(() -> tokenizer.encode(small)), theirs(() -> PEER.encode(peer, small, true)));
        }
    }

    void check(String first, String second) {
        Outcome ours = ours(() -> tokenizer.encode(first, second));
        Outcome theirs = theirs(() -> PEER.encodeDual(peer, first, second, true));
        if (!ours.equals(theirs)) {
            report(first + "\" and \"" + second, ours, theirs);
        }
    }

    private String shrink(String failing) {
        int[] text = failing.codePoints().toArray();
        for (int step = text.length / 2; step > 0; step /= 2) {
            for (int at = text.length - step; at >= 0; at -= step) {
                String shorter = new String(text, 0, at) + new String(text, at + step, text.length - at - step);
                text = agrees(shorter) ? text : shorter.codePoints().toArray();
            }
        }
        return new String(text, 0, text.length);
    }

    private static void report(String text, Outcome ours, Outcome theirs) {
        fail("for \"%s\"%nWeft gives %s%nthe peer  %s", escape(text), escape(ours), escape(theirs));
    }

    private static String escape(Object value) {
        return value.toString()
                .codePoints()
                .mapToObj(c -> c >= ' ' && c <= '~' ? Character.toString(c) : "<U+%04X>".formatted(c))
                .collect(Collectors.joining());
    }

    private static Outcome ours(Supplier<Encoding> encode) {
        try {
            Encoding encoding = encode.get();
            return new Outcome(encoding.tokens(), encoding.ids(), encoding.typeIds());
        } catch (WeftException e) {
            return REFUSED;
        }
    }

    private static Outcome theirs(LongSupplier encode) {
        long encoding;
        try {
            encoding = encode.getAsLong();
        } catch (RuntimeException e) {
            return REFUSED;
        }
        try {
            return new Outcome(
                    List.of(PEER.getTokens(encoding)), PEER.getTokenIds(encoding), PEER.getTypeIds(encoding));
        } finally {
            PEER.deleteEncoding(encoding);
        }
    }

    @Override
    public void close() {
        PEER.deleteTokenizer(peer);
    }
}
