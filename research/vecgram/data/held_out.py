"""Development data for a model that needs some, and was given none."""

import numpy as np


def held_out(count: int, stretch: int = 1) -> np.ndarray:
    """[count]: true for every tenth `stretch` of examples; for none if there are under ten.

    Runs of any seed hold out the same, so that their scores pair up. Stretches keep most of a
    document on one side.
    """
    return np.arange(count) // max(1, min(stretch, count // 100)) % 10 == 9
