package dev.weft.text.tokenize;

/** Cuts text at what a search finds or, if inverted, at what lies between its matches. */
record Split(Search search, Behavior behavior, boolean inverted) implements PreTokenizer {
    /** What becomes of the delimiters. */
    enum Behavior {
        REMOVED,
        ISOLATED,
        MERGED_WITH_PREVIOUS,
        MERGED_WITH_NEXT,
        CONTIGUOUS;

        static Behavior read(Json json) {
            return switch (json.text("Isolated")) {
                case "Removed" -> REMOVED;
                case "Isolated" -> ISOLATED;
                case "MergedWithPrevious" -> MERGED_WITH_PREVIOUS;
                case "MergedWithNext" -> MERGED_WITH_NEXT;
                case "Contiguous" -> CONTIGUOUS;
                default ->
                    throw json.unsupported(
                            "behavior", "Removed, Isolated, MergedWithPrevious, MergedWithNext and Contiguous");
            };
        }

        boolean joins(boolean firstIsDelimiter, boolean secondIsDelimiter) {
            return switch (this) {
                case REMOVED, ISOLATED -> false;
                case MERGED_WITH_PREVIOUS -> !firstIsDelimiter && secondIsDelimiter;
                case MERGED_WITH_NEXT -> firstIsDelimiter && !secondIsDelimiter;
                case CONTIGUOUS -> firstIsDelimiter == secondIsDelimiter;
            };
        }
    }

    Split(Search search, Behavior behavior) {
        this(search, behavior, false);
    }

    @Override
    public boolean split(String text, int start, int end, int lead, PieceSink out) {
        var pieces = new Search.Matches() {
            // The piece that may still grow.
            int from = start;

            int to = start;
            boolean endsInDelimiter;

            @Override
            public boolean accept(int matchStart, int matchEnd) {
                return gapUpTo(matchStart) && extend(matchEnd, !inverted);
            }

            boolean gapUpTo(int place) {
                return to == place || extend(place, inverted);
            }

            boolean extend(int place, boolean isDelimiter) {
                boolean more = behavior.joins(endsInDelimiter, isDelimiter) || flush();
                to = place;
                from = isDelimiter && behavior == Behavior.REMOVED ? place : from;
                endsInDelimiter = isDelimiter;
                return more;
            }

            boolean flush() {
                boolean more = from == to || out.accept(text, from, to, lead);
                from = to;
                return more;
            }
        };
        return search.forEach(text, start, end, pieces) && pieces.gapUpTo(end) && pieces.flush();
    }
}
