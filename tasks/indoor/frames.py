"""Between our frame (z up, headings anticlockwise from +x) and those of Habitat and THOR."""

import numpy as np
from numpy.typing import ArrayLike


def from_habitat(points: ArrayLike) -> np.ndarray:
    """Points [..., 3] with +Y up and −Z forward."""
    return np.asarray(points, np.float64)[..., [0, 2, 1]] * [1, -1, 1]


def habitat_heading(rotations: ArrayLike) -> np.ndarray:
    """The headings of quaternions [..., 4], stored as x, y, z, w."""
    x, y, z, w = np.moveaxis(np.asarray(rotations, np.float64), -1, 0)
    return np.arctan2(w * w - x * x - y * y + z * z, -2 * (x * z + w * y))


def swap_thor(points: ArrayLike) -> np.ndarray:
    """Points [..., 3] to or from THOR's left-handed frame with y up."""
    return np.asarray(points, np.float64)[..., [0, 2, 1]]


def thor_heading(yaws: ArrayLike) -> np.ndarray:
    """The headings of yaws in degrees, which run clockwise from +z."""
    return np.radians(90 - np.asarray(yaws, np.float64))
