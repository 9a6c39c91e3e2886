"""Tables of word vectors: file formats, queries, similarity and analogy scores."""
