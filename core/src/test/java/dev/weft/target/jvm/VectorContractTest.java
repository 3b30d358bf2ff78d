package dev.weft.target.jvm;

import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.weft.target.Target;
import dev.weft.target.TargetContract;
import org.junit.jupiter.api.Tag;

@Tag("large")
class VectorContractTest extends TargetContract {
    @Override
    protected Target target() {
        Target target = new JvmTarget();
        assumeTrue(target.vectorBytes() > 0, target::description);
        return target;
    }
}
