"""LDA beside tomotopy and LSA beside gensim, on Reuters."""

import json
import pathlib
from typing import Any

import numpy as np

import vecgram
from vecgram.data.bags import Bags, open_bags
from vecgram.threads import cores
from vecgram.topic_models.settings import TopicSettings

from .harness import Bench, Measured, mean, measured, rows


def _documents(b: Bench) -> tuple[pathlib.Path, Bags, list[list[str]]]:
    """The raw file for us; for the peers, tokens.txt holds the words that we keep of it."""
    path = b.data / "classification" / "reuters-multilabel" / "train.tsv.gz"
    bags = open_bags(TopicSettings(path))[0]
    parts = np.split(bags.ids, bags.starts[1:-1])
    texts = [[bags.words[i] for i in ids] for ids in parts if len(ids)]
    (b.scratch / "tokens.txt").write_text("".join(" ".join(text) + "\n" for text in texts))
    return path, bags, texts


def lda(b: Bench) -> Any:
    """Our whole command against the peer's fitting alone. gensim scores both."""
    from gensim.corpora import Dictionary
    from gensim.models import CoherenceModel

    path, _, texts = _documents(b)

    def score(top: list[list[str]]) -> list[float]:
        options = {"dictionary": Dictionary(texts), "coherence": "c_npmi", "processes": 1}
        npmi = CoherenceModel(topics=top, texts=texts, topn=10, **options).get_coherence()
        return [npmi, len({word for words in top for word in words}) / (10 * len(top))]

    def our_scores() -> list[float]:
        return score([x.split("\t") for x in (b.workdir / "topics.tsv").read_text().splitlines()])

    def tomotopy(seed: int) -> Measured:
        done = b.run_peer(
            "tomotopy_lda", texts=b.scratch / "tokens.txt", seed=seed, workers=cores()
        )
        seconds, top = json.loads(done.output.splitlines()[-1])
        return measured(f"lda, tomotopy, seed {seed}", done._replace(seconds=seconds), score(top))

    ours = b.ours("lda", "topics", our_scores, corpus=path)
    peer = mean([tomotopy(seed) for seed in range(b.seeds)])
    good = ours.scores[0] >= peer.scores[0] and abs(ours.scores[1] - peer.scores[1]) <= 0.05
    return rows(("lda (NPMI, diversity)", "tomotopy"), ours, peer, 2, good)


def lsa(b: Bench) -> Any:
    path, bags, _ = _documents(b)
    matrix = bags.weighted("tfidf").astype(np.float64)

    def error(vectors: pathlib.Path) -> list[float]:
        """What is left of the tf-idf matrix outside the span of the factors."""
        found = vecgram.load_vectors(vectors)
        basis = np.linalg.qr(np.array([found[word] for word in bags.words], np.float64))[0]
        return [np.sqrt(1 - np.square(matrix @ basis).sum() / np.square(matrix.data).sum())]

    ours = b.ours("lsa", "topics", lambda: error(b.workdir), corpus=path, model="lsa", topics=200)
    output = b.scratch / "peer.bin"
    finished = b.run_peer("gensim_lsa", texts=b.scratch / "tokens.txt", output=output, rank=200)
    peer = measured("lsa, gensim", finished, error(output))
    return rows(("lsa (error)", "gensim"), ours, peer, 2, ours.scores[0] <= peer.scores[0])


JOBS = {"lda": lda, "lsa": lsa}
