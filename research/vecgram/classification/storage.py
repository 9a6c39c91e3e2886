"""A classifier's model.npz."""

import dataclasses
import pathlib
from typing import Any

import numpy as np

from vecgram import archives, files
from vecgram.classification.labels import Labels
from vecgram.classification.models import BagOfWords, Classifier
from vecgram.data import tokenizers

_KIND, _FORMAT = "classifier", 1


def save_classifier(model: Any, path: pathlib.Path) -> None:
    fields = {field.name: getattr(model, field.name) for field in dataclasses.fields(model)}
    fields["labels"] = dataclasses.asdict(model.labels)
    fields["tokenizer"] = tokenizers.stored_name(model.tokenizer)
    if not isinstance(model, BagOfWords):
        fields = model.flattened(fields)
    arrays = {name: value for name, value in fields.items() if isinstance(value, np.ndarray)}
    plain = {name: value for name, value in fields.items() if name not in arrays}
    archives.save(path, _KIND, _FORMAT, {"model": model.kind, "fields": plain}, arrays)


def load_classifier(run: files.PathLike) -> Classifier:
    """The model in a run's folder, or in its model.npz."""
    path = archives.model_file(run, "classifier")
    with archives.opened(path, _KIND, _FORMAT) as (header, arrays):
        fields = header["fields"] | {name: arrays[name] for name in arrays if name != "header"}
        fields["labels"] = Labels(**fields["labels"])
        tokenizers.check_stored_name(fields["tokenizer"])
        if header["model"] != BagOfWords.kind:
            from vecgram.classification.neural import Neural  # A bag of words needs no JAX.

            return Neural.restored(fields)
        model = BagOfWords(**fields)
        features, labels = len(model.words) + len(model.runs), len(model.labels.names)
        if (model.word_weights.shape, model.weights.shape) != ((features,), (features + 1, labels)):
            raise ValueError("its weights do not fit its words and labels")
        return model
