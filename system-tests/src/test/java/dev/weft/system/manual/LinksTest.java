package dev.weft.system.manual;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class LinksTest {
    @Test
    void everyRelativeLinkAndAnchorResolves() throws IOException {
        Map<Path, Page> pages = new LinkedHashMap<>();
        for (Path file : Page.all()) {
            pages.put(file, Page.read(file));
        }
        List<String> broken = new ArrayList<>();
        for (Page page : pages.values()) {
            for (String link : page.links()) {
                String[] parts = link.split("#", 2);
                Path file = parts[0].isEmpty()
                        ? page.file()
                        : page.file().resolveSibling(parts[0]).normalize();
                Page target = pages.get(file);
                boolean resolves = parts.length == 1
                        ? Files.exists(file)
                        : target != null && target.anchors().contains(parts[1]);
                if (!resolves && !link.startsWith("https://")) {
                    broken.add(page.name() + ": " + link);
                }
            }
        }
        assertThat(broken).isEmpty();
    }

    @Test
    void theReadmeLinksToEveryPage() throws IOException {
        List<Path> pages = Page.all();
        assertThat(Page.read(pages.getFirst()).links())
                .containsAll(pages.stream()
                        .skip(1)
                        .map(page -> "docs/" + page.getFileName())
                        .toList());
    }
}
