"""Where a run's metrics go: metrics.jsonl, TensorBoard and the terminal."""

import pathlib
import sys
from typing import Any

import tqdm

from vecgram.errors import VecgramError
from vecgram.training.run_folder import write_history
from vecgram.training.settings import RunSettings


def check_tensorboard(s: RunSettings) -> None:
    if not s.tensorboard:
        return
    if s.workdir is None:
        raise VecgramError("--tensorboard needs a --workdir.")
    try:
        import tensorboardX  # noqa: F401
    except ImportError:
        raise VecgramError("--tensorboard needs a package: pip install tensorboardX") from None


def _describe(row: dict[str, Any]) -> str:
    """A line for the terminal."""
    shown = {k: v for k, v in row.items() if isinstance(v, float) and not k.endswith("_coverage")}
    parts = (f"{k} {v:,.0f}" if abs(v) >= 1000 else f"{k} {v:.4f}" for k, v in shown.items())
    return f"epoch {row['epoch']}: {', '.join(parts)}"


class Metrics:
    def __init__(
        self, s: RunSettings, folder: pathlib.Path | None, unit: str, done: int, total: int
    ):
        self._folder, self._show, self._board = folder, s.progress, None
        if s.tensorboard and folder:
            import tensorboardX

            self._board = tensorboardX.SummaryWriter(str(folder / "tensorboard"))
        self._bar = tqdm.tqdm(
            initial=done,
            total=total,
            unit=f" {unit}",
            unit_scale=True,
            disable=not s.progress or done >= total,
            mininterval=0.1 if sys.stderr.isatty() else 10,  # Keeps a log file short.
        )

    def round(self, step: int, examples: int, loss: float | None) -> None:
        if loss is not None:
            self._bar.set_postfix_str(f"loss {loss:.4f}", refresh=False)
            if self._board:
                self._board.add_scalar("round_loss", loss, step)
        self._bar.update(examples)

    def epoch(self, row: dict[str, Any], printed: bool) -> None:
        if self._show and printed:
            self._bar.write(_describe(row), sys.stderr)
        for name, value in row.items() if self._board else ():
            if isinstance(value, float):
                self._board.add_scalar(name, value, row["step"])  # type: ignore[union-attr]

    def write(self, history: list[dict[str, Any]]) -> None:
        """Rewrites the file from the checkpoint's rows, so that a kill never doubles one."""
        if self._folder:
            write_history(self._folder, history)

    def close(self) -> None:
        self._bar.close()
        if self._board:
            self._board.close()
