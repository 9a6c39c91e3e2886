"""From six sentences to a map of their words: python examples/tiny_svd.py [map.png]"""

import re
import sys

import vecgram
from vecgram.reports import pictures, tables, word_map

TEXT = 2 * ["I like you."] + 3 * ["I love you."] + ["I hate her."]


def main(output="map.png"):
    sentences = [re.findall(r"\w+|\.", sentence) for sentence in TEXT]
    counts = vecgram.cooccur(sentences, window=1, min_count=1)
    words, matrix = counts.words, counts.matrix().toarray()
    rows = ([word, *(f"{x:g}" for x in row)] for word, row in zip(words, matrix, strict=True))
    print(tables.table([["", *words], *rows]))

    # The two largest singular values are equal here, so another seed turns the map.
    vectors = vecgram.svd(counts, weighting="counts", dim=2, eigenvalue_weight=1)
    print("\nSingular values:", *vectors.tables["singular_values"].round(3))
    pictures.save(word_map.draw(words, vectors.matrix, [0] * len(words)), output)
    print(f"Wrote {output}")
    return matrix, vectors


if __name__ == "__main__":
    main(*sys.argv[1:])
