"""The part of model.npz that holds a recursive network or a CVG's."""

from collections.abc import Mapping
from typing import Any

import jax
import numpy as np

from vecgram.errors import VecgramError
from vecgram.parsing import storage
from vecgram.parsing.grammars.pcfg import PcfgParser
from vecgram.parsing.networks import compositions
from vecgram.parsing.networks.models import CvgParser, RnnParser, Trained
from vecgram.parsing.networks.network import WORD_WIDTH, Composition, Network
from vecgram.parsing.networks.reranking import Pairs
from vecgram.parsing.networks.words import Words
from vecgram.parsing.parsers import Conventions, Parser
from vecgram.training import weights
from vecgram.vectors.table import Vectors

_SIZES = ("dim", "context", "hidden", "pairs", "kinds", "classes", "dropout")


def _probe(trained: Trained) -> list[float]:
    """What the composition makes of fixed inputs: a test that holds across versions of JAX."""
    left, right = np.sin(np.arange(2 * trained.network.dim, dtype=np.float32)).reshape(2, -1)
    with jax.default_matmul_precision("highest"):
        return np.ravel(
            jax.jit(trained.compose)(left, right, np.int32(trained.network.pairs > 1))
        ).tolist()


def stored(model: CvgParser | RnnParser) -> storage.Stored:
    trained = model.trained
    network, words = trained.network, trained.words
    header: dict[str, Any] = {
        "network": {name: getattr(network, name) for name in _SIZES},
        "vectors": words.vectors.words,
        "rows": words.names,
    }
    if network.composition is not Composition:
        header |= {"composition": network.composition.__name__, "probe": _probe(trained)}
    if isinstance(model, CvgParser):
        header |= {"candidates": model.candidates, "pcfg_weight": model.pcfg_weight}
    else:
        header |= {"classes": model.classes, "beam": model.beam}
    return header, {
        "vectors": words.vectors.matrix,
        "rows": trained.rows,
        **weights.flat(trained.weights),
    }


def _fits(trained: Trained) -> bool:
    """The kernels trust these shapes."""
    inputs = trained.words.vectors.matrix.shape[1]
    example = np.zeros((1, inputs), np.float32), np.zeros((1, 1, WORD_WIDTH), np.float32)
    fitting = weights.fit(trained.weights, lambda key: trained.network.init(key, *example))
    return fitting and trained.rows.shape == (len(trained.words.names), WORD_WIDTH)


def loaded(
    header: dict[str, Any],
    arrays: Mapping[str, np.ndarray],
    conventions: Conventions,
    base: PcfgParser | None,
    composition: Any,
) -> Parser:
    if (own := header.get("composition")) and composition is None:
        raise VecgramError(
            f"This parser was trained with the composition {own}. A run's folder holds no code, so "
            f"name it again: --composition=FILE.py:{own}"
        )
    network = Network(**header["network"], composition=compositions.find(composition or "tanh"))
    compositions.fingerprints(network.composition, network.dim, network.pairs == 1)
    words = Words(Vectors(header["vectors"], arrays["vectors"]), header["rows"], network.context)
    trained = Trained(network, words, weights.nested(arrays), arrays["rows"])
    if own or network.composition is not Composition:
        if not (
            own and _fits(trained) and np.allclose(_probe(trained), header["probe"], atol=1e-4)
        ):
            raise VecgramError(
                f"That is not the composition that this parser was trained with, {own or 'tanh'}."
            )
    elif not _fits(trained):
        raise ValueError("its weights do not fit its network")
    if not base:
        return RnnParser(conventions, trained, storage.kinds(header["classes"]), header["beam"])
    pairs = Pairs(base.pcfg.grammar, tied=network.pairs == 1)
    if (len(pairs.names), len(base.pcfg.grammar.kinds)) != (network.pairs, network.kinds):
        raise ValueError("its network does not fit its grammar")
    return CvgParser(base, trained, pairs, header["candidates"], header["pcfg_weight"])
