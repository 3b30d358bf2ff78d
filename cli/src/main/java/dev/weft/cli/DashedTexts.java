package dev.weft.cli;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Stack;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.IParameterPreprocessor;
import picocli.CommandLine.Model.ArgSpec;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Model.OptionSpec;
import picocli.CommandLine.ParameterException;

/** Lets a command take texts such as "- milk" and "-40 degrees", by moving all but its options behind a {@code --}. */
final class DashedTexts implements IParameterPreprocessor {
    private static final Pattern OPTION = Pattern.compile("--?[A-Za-z][\\w-]*(=.*)?", Pattern.DOTALL);

    @Override
    public boolean preprocess(
            Stack<String> arguments, CommandSpec command, @Nullable ArgSpec unused, Map<String, Object> info) {
        List<String> options = new ArrayList<>();
        List<String> texts = new ArrayList<>(List.of("--"));
        for (boolean ended = false; !arguments.isEmpty(); ) {
            String argument = arguments.pop();
            if (!ended && argument.equals("--")) {
                ended = true;
            } else if (ended || !OPTION.matcher(argument).matches()) {
                texts.add(argument);
            } else {
                OptionSpec option = command.optionsMap().get(argument.split("=", 2)[0]);
                if (option == null) {
                    throw new ParameterException(
                            command.commandLine(),
                            "Unknown option: '" + argument + "'; if it is a text, put -- before it");
                }
                options.add(argument);
                if (option.arity().min() > 0 && !argument.contains("=") && !arguments.isEmpty()) {
                    options.add(arguments.pop());
                }
            }
        }
        arguments.addAll(texts.reversed());
        arguments.addAll(options.reversed());
        return false;
    }
}
