"""SENNA's word vectors: a network ranks windows of text above corrupted ones."""
