"""The thresholds of version 1. Harm is a model's loss over the standing model's."""

from fedledger.protocol.records import Record


class Parameters(Record):
    harm: float = 1.1
    great_harm: float = 3.0
    """Unhelpful, whatever its agreement."""
    lost_agreement: float = 0.7
    """A harmful update that keeps less than this share of the model's agreement with the truth is unhelpful."""
    opposed_cosine: float = -0.3
    """With the reference step."""
    work_deviations: float = 3.0
    """A step shows work if its cosine with a class's descent is this many standard deviations of a random one's."""
    work_cosine: float = 0.25
    """Or this large, for a model with few parameters."""
    noise_effect: float = 2.0
    """A direction is noise unless it moves the outputs this many times as far as a random one."""
    duplicate_cosine: float = 0.999
    echo_cosine: float = 0.9
    """From here on, a step is a duplicate if all that it adds to its source is noise."""
    unusual_rarity: float = 1.25
    """Times the reference step's."""
    untrained_harm: float = 0.8
    """The model counts as untrained while the reference step's harm is below this."""
    clip_lengths: float = 3.0
    """The longest step, in reference steps."""
    keep_share: float = 0.02
    """The share with which keeping the model starts."""
    mixing_steps: int = 20
    mixing_rate: float = 2.0
    most_even_shares: float = 4.0
