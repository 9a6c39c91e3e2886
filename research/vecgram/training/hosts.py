"""What the processes of one run tell each other. In a run of one process, all of it is trivial."""

import dataclasses
import json
from typing import Any

from vecgram.errors import VecgramError

_WAIT_MS = 500  # Python handles no signal during a wait, so each is short.


class Dismissed(BaseException):
    """Training is over, and what is left of the command is for process 0 alone."""


@dataclasses.dataclass
class Group:
    index: int = 0
    count: int = 1
    store: Any = None  # The coordinator's keys and values.
    meetings: int = 0


group = Group()  # `cluster.joined` fills it in. JAX too allows a process only one.


def first() -> bool:
    """Whether this is the process that keeps the folder, scores the model and prints."""
    return group.index == 0


def awaited(key: str) -> Any:
    while True:
        try:
            return json.loads(group.store.blocking_key_value_get(key, _WAIT_MS))
        except RuntimeError as error:
            if "DEADLINE_EXCEEDED" not in str(error):
                raise


def gather(value: Any) -> list[Any]:
    """Each process's JSON `value`, once all have come here. All must call in the same order."""
    if group.count == 1:
        return [value]
    number = group.meetings = group.meetings + 1
    group.store.key_value_set(f"meeting/{number}/{group.index}", json.dumps(value))
    values = [awaited(f"meeting/{number}/{i}") for i in range(group.count)]
    group.store.key_value_delete(f"meeting/{number - 1}/{group.index}")  # All have read it now.
    return values


def from_first(value: Any) -> Any:
    return gather(value if first() else None)[0]


def check_same(facts: dict[str, Any], hashes: dict[str, str]) -> None:
    """Refuses, in every process, to go on with one that differs from the first."""
    (facts, hashes), *others = gather((facts, hashes))
    for i, (its_facts, its_hashes) in enumerate(others, 1):
        differences = [
            f"{name} is {its_facts.get(name)} there, and {facts.get(name)} in process 0"
            for name in facts | its_facts
            if facts.get(name) != its_facts.get(name)
        ]
        differences += [
            f"it differs in the {name}"
            for name in hashes | its_hashes
            if hashes.get(name) != its_hashes.get(name)
        ]
        if differences:
            raise VecgramError(f"Process {i} was given another run: {'; '.join(differences)}.")
