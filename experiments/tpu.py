"""Installs vecgram on a Cloud TPU VM, runs a training command there, and fetches its --workdir."""

from vecgram.launch import tpu

from . import script


def main(s: tpu.TpuSettings) -> None:
    tpu.launch(s)


def run() -> None:
    script.run(tpu.TpuSettings, main)


if __name__ == "__main__":
    run()
