"""The regulator: admits participants, approves tasks, replays them and certifies their models."""
