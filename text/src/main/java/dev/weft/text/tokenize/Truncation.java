package dev.weft.text.tokenize;

import dev.weft.WeftException;

/** Which tokens go when there are too many. */
record Truncation(int maxLength, Strategy strategy, boolean keepsEnd) {
    enum Strategy {
        LONGEST_FIRST,
        ONLY_FIRST,
        ONLY_SECOND
    }

    static Truncation read(Json json) {
        if (json.isAbsent()) {
            return new Truncation(Integer.MAX_VALUE, Strategy.LONGEST_FIRST, false);
        }
        Strategy strategy = switch (json.get("strategy").text("LongestFirst")) {
            case "LongestFirst" -> Strategy.LONGEST_FIRST;
            case "OnlyFirst" -> Strategy.ONLY_FIRST;
            case "OnlySecond" -> Strategy.ONLY_SECOND;
            default -> throw json.get("strategy").unsupported("strategy", "LongestFirst, OnlyFirst and OnlySecond");
        };
        boolean keepsEnd = switch (json.get("direction").text("Right")) {
            case "Left" -> true;
            case "Right" -> false;
            default -> throw json.get("direction").unsupported("direction", "Left and Right");
        };
        return new Truncation(json.get("max_length").count(), strategy, keepsEnd);
    }

    /** Cuts two texts down to {@code room} tokens in all. A single text is a pair whose second is empty. */
    void apply(Tokens first, Tokens second, int room) {
        if (first.size() + second.size() <= room) {
            return;
        }
        if (strategy == Strategy.LONGEST_FIRST || room == 0) {
            Tokens shorter = first.size() > second.size() ? second : first;
            Tokens longer = first.size() > second.size() ? first : second;
            keep(shorter, Math.min(shorter.size(), room / 2));
            keep(longer, room - shorter.size());
            return;
        }
        boolean cutsFirst = strategy == Strategy.ONLY_FIRST;
        int left = room - (cutsFirst ? second : first).size();
        if (left <= 0) {
            throw new WeftException(
                    "the %s text is too long for the %d tokens that there is room for, and the tokenizer's truncation strategy, %s, may not cut it"
                            .formatted(cutsFirst ? "second" : "first", room, cutsFirst ? "OnlyFirst" : "OnlySecond"));
        }
        keep(cutsFirst ? first : second, left);
    }

    private void keep(Tokens tokens, int count) {
        if (keepsEnd) {
            tokens.keepLast(count);
        } else {
            tokens.keepFirst(count);
        }
    }
}
