"""An oracle that shares nothing with the engine: a list of worlds, each with its weight.

Finite laws give fractions. Infinite ones are cut off, and densities become the nodes of a quadrature rule whose
panels end at every number that a generated problem compares with, so both give floats.
"""

import itertools
import math
from fractions import Fraction

from scipy.special import roots_legendre

CUTS = (-14, -7, -3, -1, 0, 0.25, 0.5, 1, 2, 3, 7, 14, 30, 70)
NODES = [(float(x + 1) / 2, float(w) / 2) for x, w in zip(*roots_legendre(16), strict=True)]


class TooLarge(Exception):
    pass


def nodes(low, high):
    """Points and weights, crowded towards each panel's ends to absorb square roots there."""
    low, high = max(float(low), CUTS[0]), min(float(high), CUTS[-1])
    for a, b in itertools.pairwise([low, *(cut for cut in CUTS if low < cut < high), high]):
        for u, w in NODES:
            yield a + (b - a) * u * u * (3 - 2 * u), w * (b - a) * 6 * u * (1 - u)


def spread(density, low, high):
    return {x: w * density(x) for x, w in nodes(low, high)}


def binomial(n, p):
    return {k: math.comb(int(n), k) * p**k * (1 - p) ** (int(n) - k) for k in range(int(n) + 1)}


def scaled(masses):
    total = sum(masses.values())
    return {value: mass / total for value, mass in masses.items()}


def uniform(values):
    return scaled(dict.fromkeys(values, Fraction(1)))


def mixed(parts):
    masses = {}
    for share, part in parts:
        for value, mass in part.items():
            masses[value] = masses.get(value, 0) + share * mass
    return masses


class Worlds:
    def __init__(self, most):
        self.most = most
        self.weighted = [({}, Fraction(1))]

    def draw(self, name, law):
        longer = []
        for world, weight in self.weighted:
            longer += [(world | {name: value}, weight * mass) for value, mass in law(world).items() if mass]
            if len(longer) > self.most:
                raise TooLarge
        self.weighted = longer

    def weigh(self, likelihood):
        weighted = ((world, weight * likelihood(world)) for world, weight in self.weighted)
        self.weighted = [(world, weight) for world, weight in weighted if weight]

    def total(self, value=lambda world: 1):
        return sum(weight * value(world) for world, weight in self.weighted)

    def mean(self, value):
        return self.total(value) / self.total()

    def table(self, value):
        return scaled(mixed((weight, {value(world): 1}) for world, weight in self.weighted))
