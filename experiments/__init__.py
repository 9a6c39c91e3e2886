"""One thin script per command. `cli` is the `vecgram` program."""
