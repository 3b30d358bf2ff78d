package dev.weft.system.manual;

import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A block of code. {@code line} is that of its opening fence, from 1, and each mark has the text that follows it. */
record Block(int line, String language, String code, Map<Mark, String> marks) {
    enum Mark {
        NOT_RUN("not run: "),
        QUOTES("quotes "),
        NUMBERS_VARY("numbers vary"),
        FILE("file ");

        final String start;

        Mark(String start) {
            this.start = start;
        }
    }

    boolean has(Mark mark) {
        return marks.containsKey(mark);
    }

    @Nullable
    String argument(Mark mark) {
        return marks.get(mark);
    }

    boolean isCompiled() {
        return language.equals("java") && !has(Mark.QUOTES) && !has(Mark.FILE);
    }
}
