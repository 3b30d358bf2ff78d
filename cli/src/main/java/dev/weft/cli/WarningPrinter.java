package dev.weft.cli;

import java.text.MessageFormat;
import java.util.Locale;
import java.util.ResourceBundle;
import org.jspecify.annotations.Nullable;

/** Prints each warning of the library as one line on standard error. The JDK finds it as a service. */
public final class WarningPrinter extends System.LoggerFinder {
    public WarningPrinter() {}

    @Override
    public System.Logger getLogger(String name, Module module) {
        return new Printer(name);
    }

    private record Printer(String name) implements System.Logger {
        @Override
        public String getName() {
            return name;
        }

        @Override
        public boolean isLoggable(Level level) {
            return level == Level.WARNING || level == Level.ERROR;
        }

        @Override
        public void log(Level level, @Nullable ResourceBundle bundle, String message, @Nullable Throwable thrown) {
            print(level, thrown == null ? message : message + ": " + thrown);
        }

        @Override
        public void log(Level level, @Nullable ResourceBundle bundle, String format, Object @Nullable ... values) {
            boolean plain = values == null || values.length == 0;
            print(level, plain ? format : new MessageFormat(format, Locale.ROOT).format(values));
        }

        private void print(Level level, String message) {
            if (isLoggable(level)) {
                System.err.println("weft: warning: " + Terminal.oneLine(message));
            }
        }
    }
}
