"""The training, development and test parts: read, labelled and tokenised."""

import dataclasses
import hashlib
import itertools
import json
from typing import Any, NamedTuple

import numpy as np

from vecgram.classification.examples import Example, Reader
from vecgram.classification.labels import Labels
from vecgram.classification.scoring import Confusion
from vecgram.classification.settings import ENOUGH
from vecgram.data.bags import Bags
from vecgram.data.documents import DocumentSettings, Reading
from vecgram.data.held_out import held_out
from vecgram.data.stop_words import find_stop_words
from vecgram.errors import VecgramError, log
from vecgram.settings import decided


@dataclasses.dataclass(frozen=True)
class Part:
    name: str
    bags: Bags  # Over all its own words, commonest first.
    truth: np.ndarray  # [documents, labels]
    names: list[str]  # The training labels, then any that only this part has.
    texts: str  # A digest of the texts as written, so that runs with any tokeniser pair up.

    @property
    def labelling(self) -> str:
        parts = json.dumps(self.names).encode(), np.packbits(self.truth).tobytes()
        return hashlib.sha256(b"".join(parts)).hexdigest()

    def confusion(self, predicted: np.ndarray, multiple: bool) -> Confusion:
        unseen = (0, 0), (0, len(self.names) - predicted.shape[1])
        return Confusion(self.names, self.truth, np.pad(predicted, unseen), multiple)

    def scores(self, confusion: Confusion) -> dict[str, Any]:
        return confusion.scores(self.name, self.texts + self.labelling)


class Data(NamedTuple):
    labels: Labels
    reading: Reading
    train: Part
    dev: Part | None
    test: Part | None
    stop_words: frozenset[str]

    def fingerprints(self) -> dict[str, str]:
        found = {"stop words": hashlib.sha256(repr(sorted(self.stop_words)).encode()).hexdigest()}
        for name, part in (("training", self.train), ("development", self.dev)):
            found[f"{name} texts"] = part.bags.fingerprint if part else ""
            found[f"{name} labels"] = part.labelling if part else ""
        return found


def _part(s: Any, name: str, labels: Labels, examples: list[Example]) -> Part:
    truth, names = labels.encode(examples)
    if unseen := names[len(labels.names) :]:
        log.warning(
            f"--{name}: {int(truth[:, len(labels.names) :].any(1).sum()):,} text(s), the first at "
            f"{examples[truth[:, len(labels.names)].argmax()].where}, have one of {len(unseen):,} "
            f"label(s) that --train lacks, such as {unseen[0][:40]!r}. They count as errors."
        )
    texts = [example.text for example in examples]
    bags = Bags.read(DocumentSettings(texts, tokenizer=s.tokenizer), {})
    written = "" if name == "train" else ascii(texts)
    return Part(name, bags, truth, names, hashlib.sha256(written.encode()).hexdigest())


def _split(labels: Labels, examples: list[Example]) -> tuple[list[Example], list[Example]]:
    """Every tenth in order of label, since a file's labels may come in turn."""
    truth = labels.encode(examples)[0]
    held = np.empty(len(examples), bool)
    held[np.argsort(truth.argmax(1), kind="stable")] = held_out(len(examples))
    return list(itertools.compress(examples, ~held)), list(itertools.compress(examples, held))


def _without_remarks(examples: list[Example]) -> list[Example]:
    """A spreadsheet's row of totals or units has no text, and would make a class of its own."""
    if all(example.text for example in examples):
        return examples
    real = {repr(example.label) for example in examples if example.text}
    remarks = [x for x in examples if isinstance(x.label, str) and repr(x.label) not in real]
    if remarks and real:
        log.warning(
            f"Left out {len(remarks):,} row(s) of a label that has no text at all, such as "
            f"{remarks[0].where}."
        )
    return [x for x in examples if not real or isinstance(x.label, list) or repr(x.label) in real]


def read_data(s: Any) -> tuple[Data, Any]:
    """The data, and `s` with --hold_out decided."""
    reader = Reader(s)
    stop_words = find_stop_words(s.stop_words, s.encoding, s.tokenizer == "words")
    read = {
        name: [] if (source := getattr(s, name)) is None else reader.read(source, f"--{name}")
        for name in ("train", "dev", "test")
    }
    read["train"] = _without_remarks(read["train"])
    labels = Labels.of(read["train"], s)
    read = {name: labels.kept(examples, f"--{name}") for name, examples in read.items()}
    needed = s.model != "bow" and s.dev is None and len(read["train"]) >= ENOUGH
    if (s := decided(s, {"hold_out": needed})).hold_out:
        given = len(read["train"])
        read["train"], read["dev"] = _split(labels, read["train"])
        if not read["dev"]:
            raise VecgramError("--hold_out needs at least ten training texts.")
        if s.progress:
            log.info(f"Held out {len(read['dev']):,} of the {given:,} training texts for --dev.")
    train, dev, test = (_part(s, name, labels, x) if x else None for name, x in read.items())
    assert train
    if not len(train.bags.ids):
        raise VecgramError("The texts of --train hold no words.")
    return Data(labels, reader.reading, train, dev, test, stop_words), s


def vocabulary(s: Any, data: Data) -> list[str]:
    """The training words that the cut-offs leave, commonest first."""
    bags = data.train.bags
    words = bags.words[: np.count_nonzero(np.bincount(bags.ids) >= s.min_count)]
    words = [x for x in words if x.lower() not in data.stop_words] if data.stop_words else words
    if not words:
        raise VecgramError(f"--min_count={s.min_count} and --stop_words leave no words.")
    return words[: s.max_words]
