"""CRFsuite, and the timing of both taggers: python tagging_peer.py NAME 'JSON of its arguments'.

The files have CoNLL-2000's columns. With `pos`, the second is a feature.
"""

import json
import pathlib
import statistics
import sys
import timeit

import pycrfsuite


def read(path: str) -> list[list[list[str]]]:
    parts = pathlib.Path(path).read_text().strip().split("\n\n")
    return [[line.split() for line in part.split("\n")] for part in parts]


def features(rows: list[list[str]], pos: bool) -> list[list[str]]:
    """Words within 2, word pairs, suffixes and capitals; and tags within 2, in ones to threes."""
    w = ["<s>", "<s>", *(row[0].lower() for row in rows), "</s>", "</s>"]
    found = [
        [
            *("bias", f"a={a}", f"b={b}", f"c={c}", f"d={d}", f"e={e}"),
            *(f"bc={b} {c}", f"cd={c} {d}", f"s2={c[-2:]}", f"s3={c[-3:]}"),
            "upper" if row[0].isupper() else "title" if row[0].istitle() else "lower",
        ]
        for row, a, b, c, d, e in zip(rows, w, w[1:], w[2:], w[3:], w[4:], strict=False)
    ]
    if pos:
        t = ["<s>", "<s>", *(row[1] for row in rows), "</s>", "</s>"]
        for own, a, b, c, d, e in zip(found, t, t[1:], t[2:], t[3:], t[4:], strict=False):
            own += f"A={a}", f"B={b}", f"C={c}", f"D={d}", f"E={e}"
            own += f"AB={a} {b}", f"BC={b} {c}", f"CD={c} {d}", f"DE={d} {e}"
            own += f"ABC={a} {b} {c}", f"BCD={b} {c} {d}", f"CDE={c} {d} {e}"
    return found


def train(data: str, model: str, pos: bool) -> None:
    trainer = pycrfsuite.Trainer(
        params={"c1": 0.1, "c2": 0.1, "max_iterations": 100}, verbose=False
    )
    for rows in read(data):
        trainer.append(features(rows, pos), [row[-1] for row in rows])
    trainer.train(model)


def tag(data: str, model: str, pos: bool, output: str) -> None:
    with pycrfsuite.Tagger().open(model) as tagger, pathlib.Path(output).open("w") as file:
        for rows in read(data):
            pairs = zip(rows, tagger.tag(features(rows, pos)), strict=True)
            file.write("".join(f"{' '.join(row)} {label}\n" for row, label in pairs) + "\n")


def race(data: str, model: str, pos: bool, run: str) -> None:
    """Median seconds from sentences in memory to labels, ours and CRFsuite's, taking turns."""
    import vecgram

    ours, sentences = vecgram.load_tagger(run), read(data)
    given = [[tuple(row[:2]) if pos else row[0] for row in rows] for rows in sentences]
    with pycrfsuite.Tagger().open(model) as peer:
        both = lambda: ours.tag(given), lambda: [peer.tag(features(x, pos)) for x in sentences]
        times = [[timeit.timeit(one, number=1) for one in both] for _ in range(4)]
    print(json.dumps([statistics.median(x) for x in zip(*times[1:], strict=True)]))  # 0 compiles.


if __name__ == "__main__":
    globals()[sys.argv[1]](**json.loads(sys.argv[2]))
