"""Prints math-references.txt: a function, its arguments and its value by mpmath, rounded to double."""
import random
from mpmath import mp, mpf

mp.dps = 60
random.seed(1)


def erfcinv(y):
    if y > 1:
        return -erfcinv(2 - y)
    return mp.findroot(lambda x: mp.log(mp.erfc(x) / y), (mpf(0), mpf(28)), solver="anderson")


def norm(*parts):
    return mp.sqrt(sum(part * part for part in parts))


def cbrt(x):
    return mp.sign(x) * mp.cbrt(abs(x))


BESSEL = [(1e-12, 1e-8), (0.01, 2), (2, 12), (12, 21.9), (22, 30), (30, 700)]
GAMMA = [(1e-30, 1e-3), (0.1, 0.9), (0.9, 1.1), (1.4, 2.6), (3, 30), (100, 171), (-1.9, -0.01), (-170, -8)]
TAIL = [(-5, -0.1), (1e-9, 0.4), (0.4, 1.1), (1, 7), (7, 26)]
WIDE = [(1e-300, 1e-200), (0.1, 10), (-10, -0.1), (1e200, 1e300)]
FUNCTIONS = [
    ("acosh", mp.acosh, 1, [(1, 1.001), (1, 9), (1e7, 1e300)]),
    ("asinh", mp.asinh, 1, WIDE),
    ("atanh", mp.atanh, 1, [(1e-20, 0.1), (-0.9, -0.1), (0.99, 1)]),
    ("cospi", mp.cospi, 1, [(0.01, 2), (0.499, 0.501), (-1e12, -2)]),
    ("sinpi", mp.sinpi, 1, [(1e-20, 0.1), (0.1, 2), (0.999, 1.001), (-1e12, -2)]),
    ("cyl_bessel_i0", lambda x: mp.besseli(0, x), 1, BESSEL + [(-9, -1), (710, 713)]),
    ("cyl_bessel_i1", lambda x: mp.besseli(1, x), 1, BESSEL + [(-9, -1), (710, 713)]),
    ("j0", mp.j0, 1, BESSEL + [(-9, -1), (1e9, 1e30)]),
    ("j1", mp.j1, 1, BESSEL + [(-9, -1), (1e9, 1e30)]),
    ("y0", lambda x: mp.bessely(0, x), 1, BESSEL + [(1e9, 1e30)]),
    ("y1", lambda x: mp.bessely(1, x), 1, BESSEL + [(1e9, 1e30)]),
    ("erf", mp.erf, 1, TAIL),
    ("erfc", mp.erfc, 1, TAIL),
    ("erfcx", lambda x: mp.erfc(x) * mp.exp(x * x), 1, TAIL + [(-26, -5), (30, 1e12)]),
    ("erfinv", mp.erfinv, 1, [(1e-20, 0.1), (0.3, 0.7), (-0.9, -0.1), (0.999, 1)]),
    ("erfcinv", erfcinv, 1, [(1e-320, 1e-300), (1e-99, 1e-3), (0.1, 0.6), (0.5, 2)]),
    ("normcdf", mp.ncdf, 1, TAIL + [(-37, -5)]),
    ("normcdfinv", lambda p: -mp.sqrt(2) * erfcinv(2 * p), 1, [(1e-300, 1e-3), (0.1, 1), (0.99, 1)]),
    ("lgamma", lambda x: mp.log(abs(mp.gamma(x))), 1, GAMMA + [(200, 1e300), (-1e9, -101)]),
    ("tgamma", mp.gamma, 1, GAMMA),
    ("exp2", lambda x: 2**x, 1, [(-1000, -1), (0.01, 1000)]),
    ("exp10", lambda x: 10**x, 1, [(-300, -1), (0.01, 300)]),
    ("log2", lambda x: mp.log(x, 2), 1, [(1e-320, 0.1), (0.5, 2), (0.999, 1.001), (2, 1e300)]),
    ("rcbrt", lambda x: 1 / cbrt(x), 1, WIDE),
    ("rsqrt", lambda x: 1 / mp.sqrt(x), 1, [(1e-320, 1e300)]),
    ("rhypot", lambda *x: 1 / norm(*x), 2, WIDE),
    ("norm3d", norm, 3, WIDE),
    ("rnorm3d", lambda *x: 1 / norm(*x), 3, WIDE),
    ("norm4d", norm, 4, WIDE),
    ("rnorm4d", lambda *x: 1 / norm(*x), 4, WIDE),
]
SAMPLES_PER_RANGE = 3

for name, function, arity, ranges in FUNCTIONS:
    for low, high in ranges * SAMPLES_PER_RANGE:
        arguments = [float(low * (mpf(high) / low) ** random.random()) for _ in range(arity)]
        print(name, *arguments, float(function(*map(mpf, arguments))))
