package dev.weft.train;

import dev.weft.WeftException;
import java.util.random.RandomGenerator;

/** Gives the first values of a parameter, one element at a time. */
@FunctionalInterface
public interface Initializer {
    /**
     * The next element.
     *
     * @param random seeded from the network's seed and the parameter's name
     * @param fanIn how many of the layer's inputs reach one output
     * @param fanOut how many of its outputs one input reaches
     */
    double next(RandomGenerator random, long fanIn, long fanOut);

    /** The same value everywhere. */
    static Initializer constant(double value) {
        return (_, _, _) -> value;
    }

    /** Evenly spread between the two bounds. */
    static Initializer uniform(double low, double high) {
        if (!(low <= high)) {
            throw new WeftException("a uniform initialiser cannot draw from " + low + " to " + high);
        }
        return (random, _, _) -> low + (high - low) * random.nextDouble();
    }

    /** Gaussian, with this mean and standard deviation. */
    static Initializer normal(double mean, double deviation) {
        if (!(deviation >= 0)) {
            throw new WeftException("a normal initialiser cannot have the deviation " + deviation);
        }
        return (random, _, _) -> mean + deviation * random.nextGaussian();
    }

    /** Uniform within ±1/√fanIn, as PyTorch starts its dense layers and convolutions. */
    static Initializer fanInUniform() {
        return (random, fanIn, _) -> (2 * random.nextDouble() - 1) / Math.sqrt((double) fanIn);
    }

    /** Uniform within ±√(6/(fanIn + fanOut)), also known as Xavier's. */
    static Initializer glorotUniform() {
        return (random, fanIn, fanOut) -> (2 * random.nextDouble() - 1) * Math.sqrt(6.0 / (fanIn + fanOut));
    }

    /** Normal with the variance 2/fanIn, also known as Kaiming's. */
    static Initializer heNormal() {
        return (random, fanIn, _) -> random.nextGaussian() * Math.sqrt(2.0 / fanIn);
    }
}
