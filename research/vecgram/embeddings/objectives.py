"""The built-in objectives of skip-gram and CBOW, for users' objectives to build on."""

from vecgram.prediction.objectives import hierarchical_softmax, nce, negative_sampling, softmax

__all__ = ["hierarchical_softmax", "nce", "negative_sampling", "softmax"]
