package dev.weft.spark;

import org.apache.spark.sql.SparkSession;

/** Sessions that listen on loopback alone, and leave nothing in the working folder. */
final class Sessions {
    static final String LOOPBACK = "127.0.0.1";

    private Sessions() {}

    static SparkSession.Builder builder(String master) {
        return SparkSession.builder()
                .master(master)
                .config("spark.driver.host", LOOPBACK)
                .config("spark.driver.bindAddress", LOOPBACK)
                .config("spark.ui.enabled", false)
                .config("spark.sql.warehouse.dir", "target/warehouse");
    }
}
