"""The thresholds of version 2. Evidence is in standard deviations of what a random step of that length would show."""

from fedledger.protocol.records import Record


class Parameters(Record):
    least_evidence: float = 1.5
    """A trial with less shows nothing."""
    clear_evidence: float = 6.0
    """Once the best trial has this much, the sites are large enough to tell, and a trial must prove itself."""
    proving_evidence: float = 1.75
    retake_evidence: float = 2.25
    """What that takes at the first try, and at a later one."""
    full_evidence: float = 3.5
    merging_evidence: float = 0.5
    """With less, a trainer stays on trial, even if it is paid."""
    poison_evidence: float = 1.5
    """For wrong labels. A strike needs this much, and a punishment three strikes in a row."""
    last_strike_evidence: float = 2.0
    least_significance: float = 1.0
    strike_significance: float = 3.0
    """In standard errors, how well a step must agree with wrong labels to be unpaid, and to be struck."""
    clear_significance: float = 4.5
    """If nothing agrees with the truth this well, differences between trials are partly the verification set's luck."""
    poison_agreement: float = 0.3
    """How well the step must also agree with the wrong labels, as a share of the reference step's with the truth."""
    nearly_best: float = 0.6
    """A trial with this share of the best one's agreement earns nine tenths of its pay."""
    least_credit: float = 0.02
    """Of the best trainer's, for a site too small to show through its noise."""
    suspect_evidence: float = 2.5
    suspect_cosine: float = 0.5
    """A step that undoes the model's outputs so directly, with that evidence, sends its trainer to a new trial."""
    kept_agreement: float = 0.0
    """Without noise, or a second time, it must also leave less than this share of the agreement."""
    duplicate_cosine: float = 0.999
    echo_cosine: float = 0.9
    """From here on, a step may be a copy with noise added."""
    common_cosine: float = 0.6
    """Unless it is this much like a mix of the reference step, the model's last one and a shift of its outputs."""
    noise_effect: float = 1.5
    """Or what it adds moves the outputs this many times as far as noise would."""
    clip_lengths: float = 3.0
    """The longest step, in reference steps."""
    usual_size: float = 1.5
    """Times the lower quartile's. A step with a larger effect on rare inputs loses weight."""
    trigger_discount: float = 1.5
    """A step's weight falls by e to this power for each unit of evidence that it deepens a backdoor."""
    keep_share: float = 0.02
    mixing_steps: int = 10
    """Twice as many without noise, and four times on a large verification set: fewer differences are then chance."""
    mixing_rate: float = 2.0
