"""From a job to a trained span parser."""

from typing import Any

from vecgram.parsing import jobs
from vecgram.parsing.parsers import Conventions, Parser
from vecgram.parsing.scores.scoring import scored_f1
from vecgram.parsing.spans import calibration, encoders, objectives, training
from vecgram.parsing.spans.inputs import Reader
from vecgram.parsing.spans.model import SpanParser
from vecgram.parsing.spans.network import Network
from vecgram.parsing.spans.trained import Trained
from vecgram.training import descent
from vecgram.training.replicas import Params


def code(s: Any) -> jobs.Code:
    module = encoders.ENCODER.find(s.encoder)
    prints, shapes = encoders.fingerprints(module, s), objectives.argument_shapes()
    return jobs.Code.of(s, objectives.BUILT_IN, shapes, module, prints)


def span_parser(job: jobs.Job, conventions: Conventions, folder: Any) -> Parser:
    s, dev = job.s, jobs.short(job.dev, job.s.max_length)
    trees, held = calibration.split([x.cleaned() for x in jobs.short(job.train, s.train_length)])
    labels = sorted({chain for tree in trees for chain in tree.chains().values()}) or [()]
    tags = sorted({tag for tree in trees for tag in tree.tags})
    reader = Reader.of(job.words, [tree.words for tree in trees], s.characters)
    sizes = s.dim, s.hidden, s.layers, reader.letters, len(labels), len(tags)
    network = Network(*sizes, s.dropout, job.module)

    def parser(params: Params) -> Parser:
        trained = Trained(network, reader, labels, tags, *descent.learned(params))
        return SpanParser(conventions, trained, s.decoding)

    def scores(model: Parser) -> dict[str, Any]:
        return {"dev_f1": scored_f1(dev, model.parse([tree.words for tree in dev]))} if dev else {}

    data = reader, job.objective, trees, labels, tags
    model = jobs.fit(
        job, training.task(s, network, *data, lambda x: scores(parser(x))), parser, folder
    )
    if held:
        found = calibration.temperatures(model.trained, held)
        model.trained = calibration.divided(model.trained, **found)
        model.results |= {f"{name}_temperature": t for name, t in found.items()} | scores(model)
    return model
