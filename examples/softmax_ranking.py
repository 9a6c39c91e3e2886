"""For `vecgram senna`: a softmax over the true window and the corrupted ones."""

import jax
import jax.numpy as jnp


def softmax_ranking(score, noise_scores):
    return jax.nn.logsumexp(jnp.append(noise_scores, score)) - score
