package dev.weft.cli.profile;

import static java.util.stream.Collectors.counting;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Shortens origins to what a person recognises. Exporters name a node by the path of its layer, so many nodes of many
 * calls become one pattern, such as {@code encoder/layer.*.attention/{query,key}}.
 */
final class Labels {
    private static final Pattern NAMED_NODE = Pattern.compile("node \\d+ \"(.*)\" \\([^()]*\\)", Pattern.DOTALL);
    private static final Pattern SOURCE_LINE = Pattern.compile("(?:.*[/\\\\])?([^/\\\\]*?:\\d+)(?::\\d+)?");
    private static final Pattern NUMBER = Pattern.compile("\\d+");
    /** Real names are far shorter. The patterns backtrack, so they do not see longer ones. */
    private static final int LONGEST_ORIGIN = 1000;

    private Labels() {}

    /** Takes the origins of each call. */
    static String of(List<String> calls) {
        List<String> places = calls.stream().map(Labels::mainPlace).distinct().toList();
        Map<String, List<String>> alike = new LinkedHashMap<>();
        for (String place : places) {
            alike.computeIfAbsent(NUMBER.matcher(place).replaceAll("*"), _ -> new ArrayList<>())
                    .add(place);
        }
        return factor(alike.values().stream()
                .map(Labels::pattern)
                .map(place -> List.of(place.split("/", -1)))
                .toList());
    }

    /** The place that most of one call's origins share. */
    private static String mainPlace(String origins) {
        Map<String, Long> counts = Arrays.stream(origins.split("; ", -1))
                .collect(groupingBy(Labels::place, LinkedHashMap::new, counting()));
        return Collections.max(counts.entrySet(), Map.Entry.comparingByValue()).getKey();
    }

    /** A node's layer, or a file's name and line. */
    private static String place(String origin) {
        if (origin.length() > LONGEST_ORIGIN) {
            return origin;
        }
        // A node in a function or subgraph follows those around it. The innermost with a name says most.
        for (String part : List.of(origin.split("(?<=\\)) > (?=node \\d)", -1)).reversed()) {
            Matcher node = NAMED_NODE.matcher(part);
            if (!node.matches()) {
                continue;
            }
            String name = node.group(1).startsWith("/") ? node.group(1).substring(1) : node.group(1);
            int slash = name.lastIndexOf('/');
            return slash > 0 ? name.substring(0, slash) : name;
        }
        Matcher source = SOURCE_LINE.matcher(origin);
        return source.matches() ? source.group(1) : origin;
    }

    /** Takes places that differ only in numbers, and puts a star for each number that differs. */
    private static String pattern(List<String> places) {
        List<List<String>> numbers = places.stream()
                .map(place ->
                        NUMBER.matcher(place).results().map(MatchResult::group).toList())
                .toList();
        StringBuilder pattern = new StringBuilder();
        Matcher matcher = NUMBER.matcher(places.getFirst());
        for (int next = 0; matcher.find(); next++) {
            int index = next;
            boolean shared = numbers.stream()
                    .allMatch(other -> index < other.size() && other.get(index).equals(matcher.group()));
            matcher.appendReplacement(pattern, shared ? "$0" : "*");
        }
        return matcher.appendTail(pattern).toString();
    }

    /** Writes the segments that all paths begin and end with once, around braces with the rest. */
    private static String factor(List<List<String>> paths) {
        List<String> first = paths.getFirst();
        if (paths.size() == 1) {
            return String.join("/", first);
        }
        int spare = paths.stream().mapToInt(List::size).min().orElseThrow() - 1;
        int head = sharedSegments(paths, spare);
        int tail = sharedSegments(paths.stream().map(List::reversed).toList(), spare - head);
        List<String> segments = new ArrayList<>(first.subList(0, head));
        segments.add(paths.stream()
                .map(path -> String.join("/", path.subList(head, path.size() - tail)))
                .collect(joining(",", "{", "}")));
        segments.addAll(first.subList(first.size() - tail, first.size()));
        return String.join("/", segments);
    }

    private static int sharedSegments(List<List<String>> paths, int most) {
        for (int index = 0; index < most; index++) {
            for (List<String> path : paths) {
                if (!path.get(index).equals(paths.getFirst().get(index))) {
                    return index;
                }
            }
        }
        return most;
    }
}
