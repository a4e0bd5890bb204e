"""How the models of format 1 choose their threshold."""

import numpy as np

from kbq.learning.policy.precision import RISK, Curve, Proof


def laxest(curve: Curve, precision: float) -> Proof:
    """With no correction for the number of thresholds that are tried."""
    bounds = curve.lower_bounds(RISK)
    passing = np.flatnonzero(bounds >= precision)
    if not len(passing):
        return Proof(None, float(bounds.max(initial=0)))
    return Proof(int(passing[-1]), float(bounds[passing[-1]]))
