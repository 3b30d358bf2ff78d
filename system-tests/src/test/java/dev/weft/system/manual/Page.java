package dev.weft.system.manual;

import dev.weft.system.manual.Block.Mark;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.commonmark.node.Code;
import org.commonmark.node.FencedCodeBlock;
import org.commonmark.node.Heading;
import org.commonmark.node.HtmlBlock;
import org.commonmark.node.Image;
import org.commonmark.node.Link;
import org.commonmark.node.Node;
import org.commonmark.node.Text;
import org.commonmark.parser.IncludeSourceSpans;
import org.commonmark.parser.Parser;

/** What a Markdown file holds that can be checked. */
record Page(Path file, List<Block> blocks, List<String> links, List<String> anchors) {
    /** Tests run in their module's folder. */
    static final Path CHECKOUT = Path.of("..").toAbsolutePath().normalize();

    private static final Pattern SETUP = Pattern.compile("<!-- setup (java|sh)\n(.*)-->", Pattern.DOTALL);

    static List<Path> all() throws IOException {
        try (Stream<Path> docs = Files.list(CHECKOUT.resolve("docs"))) {
            return Stream.concat(
                            Stream.of(CHECKOUT.resolve("README.md")),
                            docs.filter(file -> file.toString().endsWith(".md")).sorted())
                    .toList();
        }
    }

    static Page read(Path file) throws IOException {
        Parser parser =
                Parser.builder().includeSourceSpans(IncludeSourceSpans.BLOCKS).build();
        Page page = new Page(file, new ArrayList<>(), new ArrayList<>(), new ArrayList<>());
        page.collect(parser.parse(Files.readString(file)));
        return page;
    }

    String name() {
        return file.getFileName().toString();
    }

    private void collect(Node parent) {
        for (Node node = parent.getFirstChild(); node != null; node = node.getNext()) {
            switch (node) {
                case FencedCodeBlock code ->
                    blocks.add(new Block(lineOf(code), code.getInfo(), code.getLiteral(), marksAbove(code)));
                case HtmlBlock html -> {
                    Matcher setup = SETUP.matcher(html.getLiteral().strip());
                    if (setup.matches()) {
                        blocks.add(new Block(lineOf(html), setup.group(1), setup.group(2), Map.of()));
                    }
                }
                case Link link -> links.add(link.getDestination());
                case Image image -> links.add(image.getDestination());
                case Heading heading -> anchors.add(anchorOf(heading));
                default -> {}
            }
            collect(node);
        }
    }

    private static Map<Mark, String> marksAbove(Node code) {
        Map<Mark, String> marks = new EnumMap<>(Mark.class);
        for (Node node = code.getPrevious(); node instanceof HtmlBlock html; node = node.getPrevious()) {
            String comment = html.getLiteral().replaceAll("<!--|-->", "").strip();
            for (Mark mark : Mark.values()) {
                if (comment.startsWith(mark.start)) {
                    marks.put(mark, comment.substring(mark.start.length()));
                }
            }
        }
        return marks;
    }

    private static int lineOf(Node node) {
        return node.getSourceSpans().getFirst().getLineIndex() + 1;
    }

    /** As GitHub makes it. */
    private static String anchorOf(Heading heading) {
        return textOf(heading)
                .toLowerCase(Locale.ROOT)
                .replaceAll("(?U)[^\\w\\- ]", "")
                .replace(' ', '-');
    }

    private static String textOf(Node parent) {
        StringBuilder text = new StringBuilder();
        for (Node node = parent.getFirstChild(); node != null; node = node.getNext()) {
            text.append(
                    switch (node) {
                        case Text plain -> plain.getLiteral();
                        case Code code -> code.getLiteral();
                        default -> textOf(node);
                    });
        }
        return text.toString();
    }
}
