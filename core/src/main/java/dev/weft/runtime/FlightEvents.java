package dev.weft.runtime;

import dev.weft.profile.Region;
import jdk.jfr.Category;
import jdk.jfr.DataAmount;
import jdk.jfr.Description;
import jdk.jfr.Event;
import jdk.jfr.FlightRecorder;
import jdk.jfr.Label;
import jdk.jfr.Name;
import jdk.jfr.StackTrace;
import jdk.jfr.Threshold;

/** Flight Recorder events. No event class is touched until {@link #possible}, so a runtime without the module works. */
public final class FlightEvents {
    private static final boolean PRESENT =
            ModuleLayer.boot().findModule("jdk.jfr").isPresent();

    private FlightEvents() {}

    /** Whether a recording has ever been set up in this JVM. */
    static boolean possible() {
        return PRESENT && FlightRecorder.isInitialized();
    }

    /** Begins the event of a region, and returns what ends it. */
    public static Runnable beginRegion(Region region) {
        return possible() ? RegionEvent.open(region) : () -> {};
    }

    @Name("dev.weft.Region")
    @Label("Region")
    @Description("A region of the training profiler, such as a batch or a layer")
    @Category("Weft")
    @StackTrace(false)
    static final class RegionEvent extends Event {
        @Label("Name")
        String name = "";

        @Label("Color")
        String color = "";

        static Runnable open(Region region) {
            RegionEvent event = new RegionEvent();
            event.name = region.name();
            event.color = region.colorText();
            event.begin();
            return event::commit;
        }
    }

    @Name("dev.weft.Compile")
    @Label("Compile")
    @Description("A program's code is generated and its weights are packed")
    @Category("Weft")
    static final class Compile extends Event {
        @Label("Graph")
        String graph = "";

        @Label("Target")
        String target = "";
    }

    @Name("dev.weft.Run")
    @Label("Run")
    @Description("One call of a model")
    @Category("Weft")
    @StackTrace(false)
    static final class Run extends Event {
        @Label("Graph")
        String graph = "";

        @Label("Argument Shapes")
        String shapes = "";
    }

    @Name("dev.weft.Kernel")
    @Label("Kernel")
    @Description("One launch of a kernel, on all its threads")
    @Category("Weft")
    @StackTrace(false)
    @Threshold("1 ms")
    static final class Kernel extends Event {
        @Label("Origins")
        String origins = "";

        @Label("Floating-Point Operations")
        long operations;

        @Label("Bytes Read and Written")
        @DataAmount
        long bytes;

        @Label("Threads")
        int threads;
    }
}
