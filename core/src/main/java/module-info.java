/** Weft compiles ONNX models and index notation for the processor at hand, and runs them on a bytecode VM. */
@SuppressWarnings("requires-automatic") // Protobuf's jar names its module in the manifest only.
module dev.weft {
    requires com.fasterxml.jackson.core;
    requires com.google.protobuf;
    requires static java.desktop;
    requires static java.management;
    requires static jdk.jfr;
    requires static jdk.management;
    requires static transitive org.jspecify;

    exports dev.weft;
    exports dev.weft.profile;
    exports dev.weft.tensor;
    exports dev.weft.train;
    exports dev.weft.vm;
}
