"""The one training loop, with its run folders, checkpoints, replicas and row updates."""
