package dev.weft.text.tokenize;

/** Cuts at white space, and makes a word of each punctuation mark. */
final class BertPreTokenizer implements PreTokenizer {
    @Override
    public boolean split(String text, int start, int end, int lead, PieceSink out) {
        int word = start;
        for (int i = start; i < end; ) {
            int c = text.codePointAt(i);
            int next = i + Character.charCount(c);
            if (!Unicode.isAsciiLetter(c)) {
                boolean space = Unicode.isSpace(c);
                if (space || Unicode.isPunctuation(c)) {
                    if ((word < i && !out.accept(text, word, i, lead))
                            || (!space && !out.accept(text, i, next, lead))) {
                        return false;
                    }
                    word = next;
                }
            }
            i = next;
        }
        return word == end || out.accept(text, word, end, lead);
    }
}
