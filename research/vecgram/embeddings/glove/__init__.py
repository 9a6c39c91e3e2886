"""GloVe and its family: objectives on the cells of a co-occurrence matrix."""
