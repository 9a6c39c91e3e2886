"""The settings that every training command has."""

from typing import Any

from vecgram.settings import CommonSettings, setting


class RecordSettings(CommonSettings):
    workdir: Any = setting(
        None, "The run's folder. The same command again resumes.", kind=object, trains=False
    )


class RunSettings(RecordSettings):
    epochs: int = setting(5, "Passes over the data.", low=1, high=1_000_000)
    stop_after: int | None = setting(
        None, "Stop after this epoch; a later run can go on.", kind=int, low=1, identity=False
    )
    replicas: int | None = setting(
        None, "Copies trained in parallel. Default: by cores or GPUs.", kind=int, low=1, high=1024
    )
    checkpoint_seconds: float = setting(
        60.0, "The longest time between checkpoints.", low=0, trains=False
    )
    checkpoint_epochs: bool = setting(True, "Also save one after each epoch.", trains=False)
    tensorboard: bool = setting(False, "Also write metrics for TensorBoard.", trains=False)


class SgdSettings(RunSettings):
    merge_every: int | None = setting(
        None,
        "Tokens or cells in a round, after which replicas merge. Default: by the model's size.",
        kind=int,
        low=1,
        high=1 << 28,
    )
    loss_every: int | None = setting(
        None, "Measure the loss at every n-th step. Default: 1 to 64, by data.", kind=int, low=1
    )
