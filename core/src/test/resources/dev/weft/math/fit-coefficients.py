"""Prints the fitted coefficient tables of dev.weft.math, lowest degree first. Needs NumPy and SciPy."""
import numpy as np
from scipy import special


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


single("EXP_SINGLE", lambda r: (np.expm1(r) - r) / r**2, lambda r: r * r / abs(np.expm1(r)), -0.3467, 0.3467, 5)
single(
    "ERF_SINGLE",
    lambda x: 4 * (1 - special.erfc(x) ** 0.25) / x - 1,
    lambda x: x * np.maximum(special.erfc(x) ** 0.75, 1e-5) / special.erf(x),
    0, 4, 10,
)
