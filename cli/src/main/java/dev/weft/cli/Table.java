package dev.weft.cli;

import java.io.PrintWriter;
import java.util.ArrayList;
import java.util.List;

/** Rows of text in columns that are as wide as their widest cell. */
public final class Table {
    private final String alignments;
    private final List<List<String>> rows = new ArrayList<>();

    /** Takes a letter for each column: {@code l} to align it left, {@code r} to align it right. */
    public Table(String alignments) {
        this.alignments = alignments;
    }

    public Table add(String... cells) {
        rows.add(List.of(cells));
        return this;
    }

    public void print(PrintWriter out, String indent) {
        int[] widths = new int[alignments.length()];
        for (List<String> row : rows) {
            for (int column = 0; column < row.size(); column++) {
                widths[column] = Math.max(widths[column], row.get(column).length());
            }
        }
        for (List<String> row : rows) {
            StringBuilder line = new StringBuilder(indent);
            for (int column = 0; column < row.size(); column++) {
                String cell = row.get(column);
                String padding = " ".repeat(widths[column] - cell.length());
                line.append(alignments.charAt(column) == 'r' ? padding + cell : cell + padding)
                        .append("  ");
            }
            out.println(line.toString().stripTrailing());
        }
    }
}
