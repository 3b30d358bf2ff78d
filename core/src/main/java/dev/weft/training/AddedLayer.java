package dev.weft.training;

import java.util.List;

/**
 * The part of a model that a layer of the API wrote. Its dropout and batch normalisation are written as they are in
 * inference, and switch in training.
 *
 * @param results of its nodes, in order
 * @param parameters names of initialisers, as are the statistics
 */
public record AddedLayer(
        String name, String type, List<String> results, List<String> parameters, List<String> statistics) {
    public AddedLayer {
        results = List.copyOf(results);
        parameters = List.copyOf(parameters);
        statistics = List.copyOf(statistics);
    }
}
