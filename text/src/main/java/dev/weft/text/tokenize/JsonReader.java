package dev.weft.text.tokenize;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonLocation;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.StreamReadConstraints;
import com.fasterxml.jackson.core.StreamReadFeature;
import com.fasterxml.jackson.core.util.JsonRecyclerPools;
import dev.weft.WeftException;
import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.math.BigDecimal;
import java.nio.charset.CharacterCodingException;
import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Parses a document into {@link Json}, and recognises what a failed download leaves in its place. */
final class JsonReader {
    private static final int MAXIMUM_CHARACTERS = 256 << 20;
    private static final int MAXIMUM_DEPTH = 64;
    private static final Pattern CONTROL = Pattern.compile("[\\x00-\\x1F&&\\S]");
    private static final JsonFactory FACTORY = JsonFactory.builder()
            // A vocabulary's names occur once each, and buffers kept in threads would pin this class loader.
            .disable(JsonFactory.Feature.CANONICALIZE_FIELD_NAMES)
            .recyclerPool(JsonRecyclerPools.nonRecyclingPool())
            .disable(StreamReadFeature.AUTO_CLOSE_SOURCE)
            .streamReadConstraints(StreamReadConstraints.builder()
                    .maxDocumentLength(MAXIMUM_CHARACTERS)
                    .maxNestingDepth(MAXIMUM_DEPTH)
                    .build())
            .build();

    private JsonReader() {}

    static Json read(InputStream source, String name) throws IOException {
        InputStream in = new BufferedInputStream(source);
        in.mark(64);
        String head = new String(in.readNBytes(64), StandardCharsets.ISO_8859_1);
        in.reset();
        if (head.startsWith("\u00EF\u00BB\u00BF")) {
            in.skipNBytes(3);
            head = head.substring(3);
        }
        boolean wide = head.startsWith("\u00FF\u00FE") || head.startsWith("\u00FE\u00FF");
        if (!wide && CONTROL.matcher(head).find()) {
            throw new WeftException(
                    name + ": not a tokenizer.json but a binary file, such as a model or SentencePiece's"
                            + " tokenizer.model, or UTF-16 without a byte-order mark");
        }
        Charset charset = wide ? StandardCharsets.UTF_16 : StandardCharsets.UTF_8;
        try (JsonParser parser = FACTORY.createParser(new InputStreamReader(in, charset.newDecoder()))) {
            try {
                if (parser.nextToken() == null) {
                    throw fault(name, parser.currentLocation(), "the file is empty");
                }
                Object root = value(parser);
                if (parser.nextToken() != null) {
                    throw fault(name, parser.currentTokenLocation(), "more follows the end of the JSON document");
                }
                return new Json(null, name, root);
            } catch (JsonProcessingException e) {
                throw fault(name, e.getLocation() == null ? parser.currentLocation() : e.getLocation(), cause(e, head));
            } catch (CharacterCodingException e) {
                throw fault(
                        name, parser.currentLocation(), "what follows is not " + charset + " text, or is cut short");
            }
        }
    }

    private static @Nullable Object value(JsonParser parser) throws IOException {
        return switch (parser.currentToken()) {
            case START_OBJECT -> {
                Map<String, @Nullable Object> members = new LinkedHashMap<>();
                while (parser.nextToken() != JsonToken.END_OBJECT) {
                    String name = parser.currentName();
                    parser.nextToken();
                    members.put(name, value(parser));
                }
                yield members;
            }
            case START_ARRAY -> {
                List<@Nullable Object> elements = new ArrayList<>(2); // Nearly all are pairs.
                while (parser.nextToken() != JsonToken.END_ARRAY) {
                    elements.add(value(parser));
                }
                yield elements;
            }
            case VALUE_STRING -> parser.getText();
            case VALUE_NUMBER_INT -> parser.getNumberValue();
            case VALUE_NUMBER_FLOAT -> fraction(parser.getDecimalValue());
            case VALUE_TRUE, VALUE_FALSE -> parser.getBooleanValue();
            default -> null;
        };
    }

    /** Rounds twice, as Hugging Face's parser does: the last bit of Unigram's scores decides between ways that tie. */
    private static double fraction(BigDecimal number) {
        return number.unscaledValue().doubleValue() / Math.pow(10, number.scale());
    }

    private static String cause(JsonProcessingException e, String head) {
        if (head.startsWith("version https://git-lfs")) {
            return "this is a Git LFS pointer, not the file itself; fetch that with `git lfs pull`";
        }
        if (head.stripLeading().startsWith("<")) {
            return "this is an HTML page, not JSON; download the raw file";
        }
        String message = e.getOriginalMessage();
        return message.contains("end-of-input") ? "the file ends too soon; is it cut short?" : "not JSON: " + message;
    }

    private static WeftException fault(String name, JsonLocation at, String cause) {
        return new WeftException(name + ":" + at.getLineNr() + ":" + Math.max(1, at.getColumnNr()) + ": " + cause);
    }
}
