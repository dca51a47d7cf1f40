"""What a model's file says about its model: the task, the certificate and the auditor's findings."""

from datetime import UTC, datetime

from fedledger.models.families import family_of
from fedledger.protocol.consortium_file import HexAddress
from fedledger.protocol.findings import Calibration, Evaluation
from fedledger.protocol.records import Digest, Record
from fedledger.protocol.spec import Spec

CANNOT_KNOW = "The file cannot know of a later suspension or revocation."


class Certificate(Record):
    task: int
    tasks: HexAddress
    """The contract that recorded it, on the chain `chain_id`."""
    chain_id: int
    transaction: str
    time: int
    auditor: HexAddress
    auditor_name: str
    model_digest: Digest
    code_hash: Digest
    """Zero for a custom model."""


class Card(Record):
    format: int = 2
    certificate: Certificate
    contract: HexAddress | None
    """If the model is published."""
    successor: HexAddress | None
    privacy: str
    evaluation: Evaluation | None
    calibration: Calibration | None
    spec: Spec

    def text(self) -> str:
        """Returns the model card, for people."""
        proof, label, found = self.certificate, self.spec.data.label, self.evaluation
        day = datetime.fromtimestamp(proof.time, UTC)
        lines = [
            f"The model of task {proof.task}",
            "",
            f"Purpose: {self.spec.purpose}",
            f"It is {family_of(self.spec).describe()}.",
            f"It predicts {label.name}: {', '.join(label.classes) or 'a number'}.",
            *(f"The class {name} stands for {', '.join(values)}." for name, values in label.merge.items()),
            *[f"It takes {', '.join(self.spec.data.names[1:])}."] * bool(self.spec.data.columns),
            self.privacy,
            "",
            f"{proof.auditor_name} ({proof.auditor}) certified it on {day:%Y-%m-%d}, "
            f"in transaction {proof.transaction} of chain {proof.chain_id}.",
            f"Its contract is at {self.contract}." if self.contract else "Its owner had not published it.",
            CANNOT_KNOW,
        ]
        if found:
            lines += ["", f"On {found.rows} rows that the auditor held back, with 95% intervals:"]
            lines += [f"  {name.replace('_', ' ')}: {figure}" for name, figure in found.figures.items()]
        if found and found.threshold:
            lines.append(f"It answers {label.classes[1]} above a probability of {found.threshold:.3g}.")
        return "\n".join(lines) + "\n"
