package dev.weft.cli;

import java.util.Objects;
import picocli.CommandLine.IVersionProvider;

/** The text of {@code --version}, from the jar's manifest. */
final class Version implements IVersionProvider {
    @Override
    public String[] getVersion() {
        String version = Version.class.getPackage().getImplementationVersion();
        return new String[] {"weft " + Objects.requireNonNullElse(version, "(no version: not run from its jar)")};
    }
}
