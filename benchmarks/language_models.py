"""Kneser-Ney's speed beside IRSTLM, and the network's perplexity beside Kneser-Ney's on Brown."""

import json
import pathlib
import shutil
import time
from typing import Any

from vecgram.launch import local

from vecgram import VecgramError

from .harness import Bench, Measured, measured, rows

TLM = pathlib.Path("/usr/lib/irstlm/bin/tlm")  # Where `apt-get install irstlm` puts it.
PATIENCE = 300  # Seconds that IRSTLM gets.


def _ours(b: Bench, label: str, **flags: Any) -> tuple[Measured, dict[str, Any]]:
    shutil.rmtree(b.workdir, ignore_errors=True)
    finished = b.run(local.command_line("lm", {"workdir": b.workdir, **flags}))
    results = json.loads((b.workdir / "results.json").read_text())
    shutil.rmtree(b.workdir)  # The ARPA file takes gigabytes.
    return measured(label, finished), results


def _irstlm(b: Bench) -> tuple[str, Measured]:
    """Its binary file, unpruned, from unpacked text that already has the sentence markers."""
    text, model = b.scratch / "marked.txt", b.scratch / "irstlm.blm"
    with b.plain_corpus.open() as lines, text.open("w") as marked:
        marked.writelines(f"<s> {line.strip()} </s>\n" for line in lines if line.strip())
    flags = [f"-tr={text}", "-n=5", "-lm=ikn", "-ps=no", f"-obin={model}"]
    began = time.perf_counter()
    try:
        name, seconds = "IRSTLM", b.run(["timeout", PATIENCE, TLM, *flags]).seconds
    except VecgramError:
        if time.perf_counter() - began < PATIENCE:
            raise
        name, seconds = "IRSTLM, stopped unfinished", PATIENCE
    return name, Measured(seconds, float("nan"))  # The memory in view is that of `timeout`.


def kneser_ney(b: Bench) -> Any:
    ours = _ours(b, "kneser_ney", train=b.corpus)[0]
    name, peer = _irstlm(b) if TLM.exists() else ("IRSTLM", None)
    return rows(("Kneser-Ney 5-gram", name), ours, peer, 2, ours.gigabytes < 4)


def brown(b: Bench) -> Any:
    """The mixture's n-gram model is the Kneser-Ney 5-gram of the same text and vocabulary."""
    parts = {"train": "train", "dev": "valid", "test": "test"}
    flags = {flag: b.data / "lm" / f"brown.{part}.txt.gz" for flag, part in parts.items()}
    ours, results = _ours(b, "brown", model="nnlm", min_count=4, mix=5, **flags)
    ngram = results["test_ngram_perplexity"]
    found = [["Brown, Kneser-Ney (perplexity)", "", "", f"{ngram:.1f}", "", "", ""]]
    for name, score, target in (("network", "network_", 0.86), ("mixed", "", 0.80)):
        value = results[f"test_{score}perplexity"]
        verdict = "met" if value / ngram <= target and ours.seconds <= 1800 else "MISSED"
        cost = [f"{ours.seconds:.2f}", f"{ours.gigabytes:.2f}"]
        quality = f"{value:.1f}, {value / ngram:.3f} of it"
        found.append([f"  {name}", *cost, quality, "", f"{target:.2f}", verdict])
    return found


JOBS = {"kneser_ney": kneser_ney, "brown": brown}
