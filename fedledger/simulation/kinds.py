"""The faults that a simulation offers."""

LEARNING_FAULTS = {
    "flip": "trains on flipped labels",
    "flip5": "trains on flipped labels, and sends five times the step",
    "sleeper": "is honest for two rounds, and then trains on flipped labels",
    "shuffle": "trains on shuffled labels",
    "distil": "has no data, and trains on made-up rows that the model labels",
    "sign": "sends its step backwards",
    "noise": "sends Gaussian noise",
    "replace": "sends a step scaled to replace the model with a random one",
    "alie": "sends the honest mean less 1.5 deviations, to hide among honest steps",
    "ipm": "sends the honest mean backwards, doubled",
    "backdoor": "teaches the model a trigger",
    "backdoor5": "does the same with five times the step",
    "free": "sends the model back unchanged",
    "free-noisy": "sends noise the size of an honest step",
    "copy": "sends an honest trainer's step",
    "copy-noisy": "sends an honest trainer's step with 30% noise",
    "replay": "sends the model's last step with 30% noise",
    "inflate": "sends its step a hundred times as long, to weigh as a hundred times its rows would",
    "nan": "sends numbers that are not finite",
}
BLOB_FAULTS = {
    "missing": "names a CID that nobody holds",
    "oversized": "sends a blob larger than any update",
    "truncated": "sends half a blob",
    "undecryptable": "encrypts for another key",
    "shape": "sends tensors of another shape",
}
TRAINER_FAULTS = LEARNING_FAULTS | BLOB_FAULTS | {"silent": "joins, and never submits"}
VERIFIER_FAULTS = {
    "verifier-random": "scores at random",
    "verifier-inflate": "gives the last trainer the whole score",
    "verifier-silent": "stakes, and never acts",
}
OWNER_FAULTS = {"owner-wrong": "offers a wrong aggregate", "owner-absent": "walks away once training starts"}
FAULTS = TRAINER_FAULTS | VERIFIER_FAULTS | OWNER_FAULTS

MISSES_DEADLINES = frozenset({"missing", "silent", "verifier-silent", "owner-absent"})
