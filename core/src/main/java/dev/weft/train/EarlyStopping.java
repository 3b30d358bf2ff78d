package dev.weft.train;

import dev.weft.training.Settings;

final class EarlyStopping extends PlateauCallback {
    private final int patience;

    EarlyStopping(int patience) {
        super("early_stopping", Settings.of("patience", patience));
        this.patience = patience;
    }

    @Override
    void judge(Training training) {
        if (plateau.exhausts(patience, training.context().objective())) {
            training.context().setEarlyStop(true);
        }
    }
}
