"""Simulated galaxies, and fields composed of cut-outs, stars and noise."""

import numpy as np
from scipy import ndimage

KINDS = ("E", "Sb", "SBb")


def galaxy(kind="E", ratio=1.0, angle=0.0, size=1.0, side=88):
    """Grey light that peaks near 200: a bulge, a disc with two arms, or a disc with a bar."""
    y, x = np.indices((side, side)) - side / 2
    offset = (x + 1j * y) * np.exp(-1j * angle) * 88 / side / size
    offset = offset.real + 1j * offset.imag / ratio
    radius, turn = abs(offset) + 0.5, np.angle(offset)
    if kind == "E":
        return 220 * np.exp(-((radius / 6) ** 0.9))
    disc = 130 * np.exp(-radius / 10) + 80 * np.exp(-radius / 2)
    if kind == "Sb":
        return disc * (1 + 0.6 * np.cos(2 * turn - 6 * np.log(radius)) * (radius > 4))
    return disc * 0.7 + 80 * np.exp(-((offset.real / 14) ** 4) - (offset.imag / 3) ** 2)


def sample(count, seed=0):
    rng = np.random.default_rng(seed)
    labels = [KINDS[number % 3] for number in range(count)]
    lights = [galaxy(kind, rng.uniform(0.7, 1), rng.uniform(0, 3), rng.uniform(0.85, 1.1)) for kind in labels]
    return [(light + rng.normal(12, 2, light.shape)).clip(0, 255).astype(np.uint8) for light in lights], labels


def field(cut_outs, stars, seed=0, seeing=3.0, noise=2.0, cell=140):
    """A plate on a sloping sky, with a galaxy or a star in each cell of a grid, and the centres of each kind."""
    rng = np.random.default_rng(seed)
    across = int(np.ceil(np.sqrt(len(cut_outs) + stars)))
    cells = np.array(divmod(rng.permutation(across**2)[: len(cut_outs) + stars], across)).T
    centres = cells * cell + cell // 2 + rng.integers(-15, 16, cells.shape)
    light = np.zeros((across * cell, across * cell, np.atleast_3d(cut_outs[0]).shape[2]))
    for x, y in centres[len(cut_outs) :]:
        light[y, x] = np.exp(rng.uniform(np.log(25), np.log(600))) * 2 * np.pi * (seeing / 2.355) ** 2
    light = ndimage.gaussian_filter(light, (seeing / 2.355, seeing / 2.355, 0))
    radius = np.hypot(*np.indices((88, 88)) - 44)
    for (x, y), image in zip(centres, map(np.atleast_3d, cut_outs), strict=False):
        own = image - np.median(image[radius > 44], axis=0)
        light[y - 44 : y + 44, x - 44 : x + 44] += own * np.clip((44 - radius) / 6, 0, 1)[..., None]
    light += np.linspace(12, 30, len(light))[:, None, None] + rng.normal(0, noise, light.shape)
    return light.clip(0, 255).astype(np.uint8), centres[: len(cut_outs)], centres[len(cut_outs) :]
