package dev.weft.cli;

import dev.weft.Device;
import dev.weft.Weft;
import picocli.CommandLine.Command;

@Command(
        name = "devices",
        description = "List the targets, and why each is or is not usable.",
        footer = DevicesCommand.EXAMPLE)
final class DevicesCommand extends Subcommand {
    static final String EXAMPLE = "  weft devices";

    @Override
    public Integer call() {
        Table table = new Table("lll");
        for (Device device : Weft.devices()) {
            String state = device.usable() ? "usable" : "not usable";
            table.add(device.name(), device.chosen() ? "chosen by auto" : state, device.detail());
        }
        table.print(out(), "");
        return 0;
    }
}
