"""Skip-gram and CBOW beside gensim and fastText, and the scoring and loading of vectors."""

import functools
import json
import sys
from typing import Any

from vecgram.launch import local

import vecgram
from vecgram.threads import cores

from .harness import CANDIDATES, ROOT, Bench, measured, rows, within_tolerance


def _training(name: str, flags: Any, peer: str, settings: Any, target: float, b: Bench) -> Any:
    ours, output = b.ours(name, "word2vec", b.vector_scores, **flags), b.scratch / "peer.bin"
    threads = {"workers" if peer == "gensim" else "thread": cores()}
    done = b.run_peer(f"{peer}_train", corpus=b.plain_corpus, output=output, **threads, **settings)
    theirs = measured(f"{name}, {peer}", done, b.vector_scores(output))
    return rows((name, peer), ours, theirs, target, within_tolerance(ours, theirs))


def margin(b: Bench) -> Any:
    """Another objective, so only the speed compares."""
    objective = f"{ROOT}/examples/margin_loss.py:margin"
    ours = b.ours("margin", "word2vec", b.vector_scores, objective=objective)
    return rows(("margin", "skipgram"), ours, b.ours("skipgram", "word2vec", b.vector_scores), 0.8)


def files(b: Bench) -> Any:
    binary, text, results = (b.scratch / name for name in ("v.bin", "v.txt", "results.json"))
    vectors = vecgram.word2vec(b.corpus, epochs=1, progress=False)
    for path in (binary, text):
        vecgram.save_vectors(vectors, path)
    flags = {"vectors": binary, "candidates": CANDIDATES}
    ours = b.run(
        local.command_line("evaluate", flags | {"analogy": b.questions, "results": results})
    )
    peer = b.run_peer("gensim_analogies", questions=b.questions, **flags)
    accuracy = json.loads(results.read_text())["analogy"]["questions-words"]["3cosadd"]["accuracy"]
    theirs = float(peer.output.split()[-1])
    scoring = measured("scoring", ours, [accuracy]), measured("scoring, gensim", peer, [theirs])
    ours = b.run(
        [sys.executable, "-c", "import sys, vecgram; vecgram.load_vectors(sys.argv[1])", text]
    )
    peer = b.run_peer("gensim_load", vectors=text)
    loading = measured("loading", ours), measured("loading, gensim", peer)
    same = abs(accuracy - theirs) < 2e-4  # Near ties may differ.
    return [
        *rows(("analogy scoring", "gensim"), *scoring, 3, same),
        *rows(("loading text vectors", "gensim"), *loading, 2),
    ]


# The peers' other defaults are the standard settings. docs/results.md says how rates were chosen.
_TREE, _HS = {"objective": "hierarchical"}, {"hs": 1, "negative": 0}
_TRAINING = {
    "skipgram": ({}, "gensim", {"sg": 1, "alpha": 0.05}, 8),
    "cbow": ({"model": "cbow"}, "gensim", {"alpha": 0.05}, 2.5),
    "skipgram-hs": (_TREE, "gensim", {"sg": 1, "alpha": 0.025, **_HS}, 2),
    "cbow-hs": ({"model": "cbow", **_TREE}, "gensim", {"alpha": 0.05, **_HS}, 2),
    "subwords": ({"subwords": True, "epochs": 1}, "fasttext", {"epoch": 1, "t": 1e-3}, 4),
}
JOBS = {name: functools.partial(_training, name, *job) for name, job in _TRAINING.items()}
JOBS |= {"margin": margin, "files": files}
