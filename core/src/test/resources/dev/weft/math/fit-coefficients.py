"""Prints the fitted coefficient tables of dev.weft.math, lowest degree first. Needs NumPy, SciPy and mpmath."""
import numpy as np
from mpmath import mp
from scipy import special

mp.dps = 80


def single(name, function, weight, low, high, count):
    """Weighted minimax by Lawson's iteration. Each coefficient is rounded to float32 and the rest are fitted anew."""
    x = (low + high) / 2 + (high - low) / 2 * np.cos(np.pi * (np.arange(1000) + 0.5) / 1000)
    rest, weights, fitted = function(x), weight(x), []
    for degree in range(count):
        basis = np.stack([x**power * weights for power in range(degree, count)], 1)
        basis, scale = basis / abs(basis).max(0), abs(basis).max(0)
        emphasis = np.ones_like(x)
        for _ in range(60):
            root = np.sqrt(emphasis)
            solution = np.linalg.lstsq(basis * root[:, None], rest * weights * root, rcond=None)[0]
            emphasis *= abs(basis @ solution - rest * weights) + 1e-30
            emphasis /= emphasis.sum()
        fitted.append(np.float32(solution[0] / scale[0]))
        rest = rest - float(fitted[-1]) * x**degree
    print(name, "=", ", ".join(str(c) + "f" for c in fitted))


def double(name, function, low, high, count):
    """Chebyshev interpolation, which is near enough to minimax."""
    print(name, "=", ", ".join(repr(float(c)) for c in reversed(mp.chebyfit(function, [low, high], count))))


def scaled_erfcx(t, erfcx):
    x = 4 * (1 + t) / (1 - t)
    return (1 + 2 * x) * erfcx(x) - 1


single("EXP_SINGLE", lambda r: (np.expm1(r) - r) / r**2, lambda r: r * r / abs(np.expm1(r)), -0.3467, 0.3467, 5)
single("EXP_SHORT", lambda r: np.expm1(r) / r, lambda r: abs(r) / np.exp(r), -0.3467, 0.3467, 5)
single(
    "ERF_SINGLE",
    lambda x: 4 * (1 - special.erfc(x) ** 0.25) / x - 1,
    lambda x: x * np.maximum(special.erfc(x) ** 0.75, 1e-5) / special.erf(x),
    0, 4, 10,
)
single("ERFC_SINGLE", lambda t: scaled_erfcx(t, special.erfcx), np.ones_like, -1, 0.44, 10)
double("ERFC_DOUBLE", lambda t: scaled_erfcx(t, lambda x: mp.erfc(x) * mp.exp(x * x)), -1, 0.75, 23)
single("ATAN_SINGLE", lambda z: (np.arctan(z**0.5) / z**0.5 - 1) / z, lambda z: z**1.5 / np.arctan(z**0.5), 0, 1, 8)
double("ATAN_DOUBLE", lambda z: (mp.atan(mp.sqrt(z)) / mp.sqrt(z) - 1) / z, 0, 1, 21)

windows = [mp.fmod(2 / mp.pi, mp.ldexp(1, 25 - exponent)) for exponent in (25, 45, 65, 85, 105)]
print("TWO_OVER_PI =", ", ".join("{%r, %r}" % (float(w), float(w - float(w))) for w in windows))
