package dev.weft.target.x86.assembler;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A vector instruction by the fields of its encoding, and how those are written in Intel's syntax.
 *
 * @param first in the register field
 * @param second in vvvv
 * @param last the register or memory
 * @param immediate negative if there is none
 */
record VectorSyntax(
        Opcode opcode,
        int bytes,
        boolean evex,
        Register first,
        @Nullable Register second,
        Operand last,
        boolean broadcast,
        int immediate) {
    private static final List<String> FLOAT_PREDICATES = List.of(
            ("EQ LT LE UNORD NEQ NLT NLE ORD EQ_UQ NGE NGT FALSE NEQ_OQ GE GT TRUE EQ_OS LT_OQ LE_OQ UNORD_S NEQ_US"
                            + " NLT_UQ NLE_UQ ORD_S EQ_US NGE_UQ NGT_UQ FALSE_OS NEQ_OS GE_OQ GT_OQ TRUE_US")
                    .split(" ", -1));
    /** Two have no name. */
    private static final List<String> INTEGER_PREDICATES = List.of("EQ", "LT", "LE", "", "NEQ", "NLT", "NLE", "");

    void addTo(Transcript transcript, @Nullable Register mask, boolean zeroing, @Nullable Label constant) {
        List<String> operands = new ArrayList<>();
        if (opcode.digit == Opcode.NO_DIGIT) {
            operands.add(text(first, halvesItsResult() ? bytes / 2 : bytes));
        }
        if (second != null) {
            operands.add(text(second, bytes));
        }
        operands.add(
                broadcast
                        ? text(last, opcode.elementBytes()) + "{1to" + bytes / opcode.elementBytes() + "}"
                        : text(last, opcode.memoryBytes(bytes)));
        if (writesLast()) {
            Collections.reverse(operands);
        }
        if (mask != null) {
            operands.set(0, operands.getFirst() + "{" + mask + "}" + (zeroing ? "{z}" : ""));
        }
        String mnemonic = opcode.name().replaceFirst("_.*", "");
        String predicate = predicate();
        if (!predicate.isEmpty()) {
            mnemonic = mnemonic.replace("CMP", "CMP" + predicate);
        } else if (mnemonic.startsWith("VBLENDV")) {
            operands.add(text(Register.vector(immediate >> 4), bytes));
        } else if (immediate >= 0) {
            operands.add(Transcript.number(immediate));
        }
        if (evex) {
            mnemonic = mnemonic.replace("F128", "F32X4").replace("VROUND", "VRNDSCALE");
        }
        transcript.add(mnemonic, operands, constant);
    }

    private String text(Operand operand, int width) {
        boolean general = operand instanceof Register register && register.kind() == Register.Kind.GENERAL;
        return Transcript.text(operand, !general ? width : opcode.vexWide() ? 8 : 4);
    }

    private boolean writesLast() {
        return opcode.name().matches(".*_STORE|VEXTRACT.*|VPMOV(DB|DW|QD)");
    }

    private boolean halvesItsResult() {
        return opcode.name().matches("VCVTT?(PD2PS|PD2U?DQ|U?QQ2PS)");
    }

    /** The name that a comparison's immediate takes within the mnemonic, if any. */
    private String predicate() {
        List<String> names = opcode.name().startsWith("VCMP") ? FLOAT_PREDICATES : INTEGER_PREDICATES;
        return opcode.name().contains("CMP") && immediate >= 0 && immediate < names.size() ? names.get(immediate) : "";
    }
}
