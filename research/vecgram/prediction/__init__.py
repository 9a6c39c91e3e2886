"""Predicting a word from a vector: objectives, noise, the Huffman tree, and their batching."""
