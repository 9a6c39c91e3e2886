"""Text classification: bags of words, pooled vectors and an LSTM."""
