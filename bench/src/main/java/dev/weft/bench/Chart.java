package dev.weft.bench;

import static dev.weft.bench.ModelRace.decimal;

import dev.weft.bench.Standings.Row;
import dev.weft.io.AtomicFile;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import javax.xml.stream.XMLOutputFactory;
import javax.xml.stream.XMLStreamException;
import javax.xml.stream.XMLStreamWriter;

/** The standings as an SVG image: a bar for each row and thread count, against a line for ONNX Runtime. */
final class Chart {
    private static final List<String> COLOURS = List.of("#8fb3e8", "#2456a6", "#e0a040", "#5a9a60");
    private static final int WIDTH = 760;
    private static final int TOP = 56;
    private static final int LEFT = 250;
    private static final int LONGEST_BAR = 460;
    private static final int BAR_HEIGHT = 12;
    private static final int GAP = 8;

    private final XMLStreamWriter svg;

    private Chart(XMLStreamWriter svg) {
        this.svg = svg;
    }

    static void write(Path file, List<Row> rows) throws IOException {
        AtomicFile.write(file, out -> {
            try {
                new Chart(XMLOutputFactory.newDefaultFactory().createXMLStreamWriter(out, "UTF-8")).draw(rows);
            } catch (XMLStreamException e) {
                throw new IOException(e);
            }
        });
    }

    private void draw(List<Row> rows) throws XMLStreamException {
        List<Integer> threads = rows.stream().map(Row::threads).distinct().toList();
        Map<List<Object>, List<Row>> groups = new LinkedHashMap<>();
        for (Row row : rows) {
            groups.computeIfAbsent(List.of(row.model(), row.set()), _ -> new ArrayList<>())
                    .add(row);
        }
        double unit = LONGEST_BAR / rows.stream().mapToDouble(Row::ratio).reduce(1, Math::max);
        int bottom = TOP + rows.size() * BAR_HEIGHT + groups.size() * GAP;

        svg.writeStartElement("svg");
        svg.writeDefaultNamespace("http://www.w3.org/2000/svg");
        attributes("width", WIDTH, "height", bottom + 24, "font-family", "sans-serif", "font-size", 12);
        box(0, 0, WIDTH, bottom + 24, "white");
        text(LEFT, 20, "start", "Weft's speed as a multiple of ONNX Runtime's");
        for (int place = 0; place < threads.size(); place++) {
            box(LEFT + 100 * place, 30, BAR_HEIGHT, BAR_HEIGHT, colour(place));
            text(LEFT + 100 * place + 18, 40, "start", ModelRace.count(threads.get(place)));
        }
        int y = TOP;
        for (List<Row> group : groups.values()) {
            String label = group.getFirst().model() + " " + group.getFirst().input();
            text(LEFT - 8, y + group.size() * BAR_HEIGHT / 2 + 4, "end", label);
            for (Row row : group) {
                long length = Math.round(unit * row.ratio());
                box(LEFT, y, length, BAR_HEIGHT - 1, colour(threads.indexOf(row.threads())));
                text(LEFT + length + 4, y + BAR_HEIGHT - 2, "start", decimal(row.ratio(), 2));
                y += BAR_HEIGHT;
            }
            y += GAP;
        }
        box(LEFT + Math.round(unit), TOP - 4, 1, bottom - TOP + 4, "black");
        text(LEFT + Math.round(unit), bottom + 14, "middle", "ONNX Runtime");
        svg.writeEndElement();
        svg.flush();
    }

    private static String colour(int place) {
        return COLOURS.get(place % COLOURS.size());
    }

    private void box(long x, long y, long width, long height, String fill) throws XMLStreamException {
        svg.writeEmptyElement("rect");
        attributes("x", x, "y", y, "width", width, "height", height, "fill", fill);
        svg.writeCharacters("\n");
    }

    private void text(long x, long y, String anchor, String text) throws XMLStreamException {
        svg.writeStartElement("text");
        attributes("x", x, "y", y, "text-anchor", anchor);
        svg.writeCharacters(text);
        svg.writeEndElement();
        svg.writeCharacters("\n");
    }

    private void attributes(Object... namesAndValues) throws XMLStreamException {
        for (int name = 0; name < namesAndValues.length; name += 2) {
            svg.writeAttribute(namesAndValues[name].toString(), namesAndValues[name + 1].toString());
        }
    }
}
