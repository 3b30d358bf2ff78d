package dev.weft.target.jvm;

import dev.weft.target.Target;
import dev.weft.target.TargetContract;

class ScalarContractTest extends TargetContract {
    @Override
    protected Target target() {
        return new JvmTarget(false);
    }
}
