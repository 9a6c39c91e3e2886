"""A network mixed with an n-gram model: λ·p_network + (1 − λ)·p_ngram."""

import dataclasses

import numpy as np

from vecgram.language_models.models import LanguageModel
from vecgram.language_models.ngrams import NgramModel


def mixed(network: np.ndarray, ngram: np.ndarray, weight: float) -> np.ndarray:
    """From and to log probabilities."""
    with np.errstate(divide="ignore"):
        return np.logaddexp(network + np.log(weight), ngram + np.log1p(-weight))


def best_weight(network: np.ndarray, ngram: np.ndarray) -> float:
    """The λ of highest likelihood. That is concave in λ, so bisection finds where it is level."""
    highest = np.maximum(network, ngram)
    a, b = np.exp(network - highest), np.exp(ngram - highest)
    low, high = 0.0, 1.0
    while high - low > 1e-6:
        weight = (low + high) / 2
        slope = np.sum((a - b) / (weight * a + (1 - weight) * b))
        low, high = (weight, high) if slope > 0 else (low, weight)
    return (low + high) / 2


@dataclasses.dataclass(eq=False, repr=False)
class Mixture(LanguageModel):
    network: LanguageModel
    ngram: NgramModel
    weight: float  # λ

    @property
    def order(self) -> int:
        return max(self.network.order, self.ngram.order)

    def log_probabilities(self, ids: np.ndarray) -> np.ndarray:
        parts = self.network.log_probabilities(ids), self.ngram.log_probabilities(ids)
        return mixed(*parts, self.weight)

    def distributions(self, histories: np.ndarray) -> np.ndarray:
        network, ngram = self.network.distributions(histories), self.ngram.distributions(histories)
        return self.weight * network + (1 - self.weight) * ngram
