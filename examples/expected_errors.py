"""A loss for the CVG that looks at every candidate.

vecgram parser --train=train.mrg --workdir=runs/risk \\
    --objective=examples/expected_errors.py:expected_errors
"""

import jax


def expected_errors(scores, errors):
    """Minimum risk: the errors of a tree drawn from the softmax of the scores."""
    return jax.nn.softmax(scores) @ errors
