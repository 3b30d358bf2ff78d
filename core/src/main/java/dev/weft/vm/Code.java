package dev.weft.vm;

import dev.weft.WeftException;
import java.util.Arrays;
import java.util.List;

/** Instructions in their word encoding. Any words can be held; decoding refuses those that are malformed. */
final class Code {
    private long[] words = new long[64];
    private int[] offsets = new int[16];
    private int wordCount;
    private int count;

    /** The words, cut into instructions at the offsets. */
    static Code of(long[] offsets, long[] words) {
        Code code = new Code();
        code.words = words;
        code.wordCount = words.length;
        code.offsets = new int[offsets.length];
        for (long offset : offsets) {
            if (offset >= words.length || (code.count == 0 ? offset != 0 : offset <= offsets[code.count - 1])) {
                throw new WeftException("instruction " + code.count + " cannot start at word " + offset);
            }
            code.offsets[code.count++] = (int) offset;
        }
        return code;
    }

    int count() {
        return count;
    }

    long[] words() {
        return Arrays.copyOf(words, wordCount);
    }

    long[] offsets() {
        return Arrays.stream(offsets, 0, count).asLongStream().toArray();
    }

    /** Gives the new instruction's index. */
    int add(Instruction instruction) {
        if (count == offsets.length) {
            offsets = Arrays.copyOf(offsets, 2 * count);
        }
        offsets[count] = wordCount;
        if (instruction instanceof Instruction.Call call) {
            append(
                    Instruction.Call.OPCODE,
                    call.destination(),
                    call.function(),
                    call.arguments().size());
            for (Argument argument : call.arguments()) {
                append(argument.word());
            }
        } else if (instruction instanceof Instruction.Ret ret) {
            append(Instruction.Ret.OPCODE, ret.register());
        } else if (instruction instanceof Instruction.Goto jump) {
            append(Instruction.Goto.OPCODE, jump.offset());
        } else if (instruction instanceof Instruction.If branch) {
            append(Instruction.If.OPCODE, branch.register(), branch.falseOffset());
        }
        return count++;
    }

    Instruction get(int index) {
        int length = length(index);
        int at = offsets[index];
        long opcode = words[at];
        if (opcode == Instruction.Call.OPCODE && length >= 4 && words[at + 3] == length - 4) {
            Argument[] arguments = new Argument[length - 4];
            for (int i = 0; i < arguments.length; i++) {
                arguments[i] = Argument.fromWord(words[at + 4 + i]);
            }
            return new Instruction.Call(words[at + 1], words[at + 2], List.of(arguments));
        } else if (opcode == Instruction.Ret.OPCODE && length == 2) {
            return new Instruction.Ret(words[at + 1]);
        } else if (opcode == Instruction.Goto.OPCODE && length == 2) {
            return new Instruction.Goto(words[at + 1]);
        } else if (opcode == Instruction.If.OPCODE && length == 3) {
            return new Instruction.If(words[at + 1], words[at + 2]);
        }
        throw new WeftException(
                opcode < Instruction.Call.OPCODE || opcode > Instruction.If.OPCODE
                        ? "unknown opcode " + opcode
                        : "its " + length + " words do not fit opcode " + opcode);
    }

    void setWord(int index, int word, long value) {
        checkWord(index, word, length(index));
        words[offsets[index] + word] = value;
    }

    long word(int index, int word) {
        checkWord(index, word, length(index));
        return words[offsets[index] + word];
    }

    static void checkWord(int index, int word, int length) {
        if (word < 0 || word >= length) {
            throw new WeftException("instruction " + index + " has " + length + " words, so no word " + word);
        }
    }

    private int length(int index) {
        if (index < 0 || index >= count) {
            throw new WeftException("there is no instruction " + index + " among " + count);
        }
        return (index + 1 < count ? offsets[index + 1] : wordCount) - offsets[index];
    }

    private void append(long... more) {
        if (wordCount + more.length > words.length) {
            words = Arrays.copyOf(words, 2 * words.length);
        }
        System.arraycopy(more, 0, words, wordCount, more.length);
        wordCount += more.length;
    }
}
