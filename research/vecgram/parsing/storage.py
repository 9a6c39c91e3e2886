"""A parser's file, model.npz: all that it needs to parse, and no code."""

import dataclasses
import pathlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from vecgram import archives, files
from vecgram.errors import VecgramError
from vecgram.parsing.grammars.binarising import Symbol
from vecgram.parsing.grammars.grammar import Grammar, Kind
from vecgram.parsing.grammars.lexicon import Lexicon
from vecgram.parsing.grammars.pcfg import Pcfg, PcfgParser
from vecgram.parsing.parsers import Conventions, Parser
from vecgram.training import compiler

_KIND, _FORMAT = "parser", 1
Stored = tuple[dict[str, Any], dict[str, np.ndarray]]  # For the header, and the arrays.


def _stored_grammar(g: Grammar) -> Stored:
    header = {
        "symbols": g.symbols,
        "kinds": g.kinds,
        "lexicon": g.lexicon.words,
        "endings": g.lexicon.endings,
    }
    return header, {
        "rules": g.rules,
        "counts": g.counts,
        "entries": g.lexicon.entries,
        "tag_of": g.lexicon.tag_of,
    }


def kinds(stored: list[Any]) -> list[Kind]:
    return [Kind(category, tuple(labels), is_tag) for category, labels, is_tag in stored]


def _grammar(header: dict[str, Any], arrays: Mapping[str, np.ndarray]) -> Grammar:
    symbols = [Symbol(layer, label, *map(tuple, rest)) for layer, label, *rest in header["symbols"]]
    lexicon = Lexicon(header["lexicon"], arrays["entries"], arrays["tag_of"], header["endings"])
    g = Grammar(symbols, kinds(header["kinds"]), arrays["rules"], arrays["counts"], lexicon)
    limits = [len(symbols)] * 3 + [len(g.kinds)]
    if not ((g.rules >= [0, 0, -1, 0]) & (g.rules < limits)).all():  # The chart trusts them.
        raise ValueError("its rules name symbols that it lacks")
    return g


def save_parser(model: Any, path: pathlib.Path) -> None:
    name = model.name
    parts: list[Stored] = [
        ({"model": name, "conventions": dataclasses.asdict(model.conventions)}, {})
    ]
    if name != "rnn":
        parts.append(_stored_grammar(getattr(model, "base", model).pcfg.grammar))
    if name != "pcfg":
        from vecgram.parsing.networks import network_storage

        parts.append(network_storage.stored(model))
    header, arrays = (
        {k: v for part in column for k, v in part.items()} for column in zip(*parts, strict=True)
    )
    archives.save(path, _KIND, _FORMAT, header, arrays)


def load_parser(run: files.PathLike, composition: Any = None) -> Parser:
    """The parser in a run's folder. One that had a user's `composition` needs it named again."""
    compiler.use_all_cores()
    path = archives.model_file(run, "parser")
    with archives.opened(path, _KIND, _FORMAT) as (header, arrays):
        conventions, base = Conventions(**header["conventions"]), None
        if header["model"] != "rnn":
            base = PcfgParser(conventions, Pcfg(_grammar(header, arrays), conventions.max_length))
        if base and header["model"] == "pcfg":
            if composition is not None:
                raise VecgramError(f"{run} holds a PCFG, which has no --composition.")
            return base
        from vecgram.parsing.networks import network_storage  # The PCFG needs no Flax.

        return network_storage.loaded(header, arrays, conventions, base, composition)
