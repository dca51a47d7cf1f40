"""Columns that name people or number the rows. A model would learn the order of a file, and a schema list names."""

import re
from collections.abc import Sequence

import numpy as np

from fedledger.protocol.decision import Floats
from fedledger.tables import names
from fedledger.tables.table import Indices

_WHO = (
    "pat|patient|pt|subj|usubj|subject|person|participant|part|case|study|record|rec|client|member|user|resp|respondent"
    "|enc|encounter|hadm|stay|sample|specimen|chart|row|obs|serial|seq|account|medical record|hospital record|nhs|mr"
)
_PERSONAL = re.compile(
    rf"((({_WHO}|[psegr]|u|uu|gu) ?)?(id|identifier)|({_WHO}) ?(no|nr|num|nbr|number|code|key|#|name)"
    r"|patient|subject|subj|participant|person|encounter|mrn|ssn|seqn|rownames?|row names|unnamed( \d+)?|pseudonym"
    r"|((first|last|full|given|family|middle|maiden|sur|fore|nach|vor|f|l) ?)?name"
    r"|first|last|maiden|initials|nom|nombre)"
    r"|.*\b(phone|telephone|tel|fax|e ?mail|address|passport|iban|accession|ssn|mrn|surname|uuid|guid)\b.*"
    rf"|.*\b({_WHO}) id|mobile( (no|number))?"
)
_NUMBERING = re.compile(r"\b(id|no|nr|nbr|index|idx|row|key|serial)$|^(id|index|key)\b|#")
_CODED = re.compile(r"\b(id|code|icd|drg|cpt|dx|diag|snomed|zip|zipcode|postcode|plz)\b")
_MEASURED = re.compile(r"\b(age|alter|days?|weeks?|months?|years?|yr|time|date|dose|count|score|mass|cost|price)\b")
_PERSONAL_VALUE = re.compile(
    r"[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12,}|\S+@\S+\.\w+|\+?[(\d]{3,}[-) .]+\d{2,}[- .]\d{3,}.*|\D{1,6}\d{5,}"
)
_ANSWERS = {"0", "1", "yes", "no", "y", "n", "true", "false", "none", "inpatient", "outpatient", "case", "control"}
_FEW = 10


def words_of(heading: str) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Za-z])(?=\d)", " ", heading)
    return " ".join(re.findall(r"[^\W_]+|#", names.key(spaced)))


def is_named_as_codes(heading: str) -> bool:
    words = words_of(heading)
    return bool(_CODED.search(words) and not _MEASURED.search(words))


def is_named_for_a_person(heading: str) -> bool:
    return bool(re.search(r"^(pat|subj|person|participant|mrn|ssn)", words_of(heading)))


def names_people(heading: str, spellings: Sequence[str]) -> bool:
    """By its name or by the form of its values. A column `phone` of yes and no only says who has one."""
    if set(map(names.number_key, spellings[:100])) <= _ANSWERS:
        return False
    looks_personal = sum(1 for text in spellings[:100] if _PERSONAL_VALUE.fullmatch(text.lower()))
    return bool(_PERSONAL.fullmatch(words_of(heading))) or 2 * looks_personal > len(spellings[:100])


def numbers_rows(heading: str, numbers: Floats) -> bool:
    """Whether one file's whole numbers count its rows or its people, whatever the column is called."""
    numbers, words = numbers[~np.isnan(numbers)], words_of(heading)
    distinct = len(np.unique(numbers))
    if distinct < _FEW or (numbers % 1).any():
        return False
    if (
        _NUMBERING.search(words)
        and (distinct > 0.8 * len(numbers) or words.endswith("id"))
        and not _MEASURED.search(words)
    ):
        return True
    if _MEASURED.search(words):
        return False
    steps, low, high = np.diff(numbers), numbers.min(), numbers.max()
    is_sorted, is_dense = (steps >= 0).all() or (steps <= 0).all(), high - low < 1.5 * distinct
    if distinct > 0.95 * len(numbers):
        has_fixed_width = low >= 10**6 and len(names.spell(low)) == len(names.spell(high))
        return bool((distinct >= 2 * _FEW and (is_dense or is_sorted)) or has_fixed_width or (is_dense and low <= 1))
    # Visits: each person's rows stand together, and people are numbered from 1 or from a round number.
    starts_like_a_count = low == 1 or (low >= 100 and not 1900 <= low <= 2100)
    return bool(is_sorted and is_dense and starts_like_a_count and distinct > _FEW)


def fixes_other_columns(codes: Indices, others: Sequence[Indices]) -> bool:
    """Whether rows with one value are one person's visits: they then agree in other columns, such as sex and age."""
    values, firsts, groups = np.unique(codes, return_index=True, return_inverse=True)
    repeats = np.flatnonzero((firsts[groups] != np.arange(len(codes))) & (codes >= 0))[:2000]
    if len(values) < _FEW or len(repeats) < 2 * _FEW or len(codes) > 100 * len(values):
        return False
    fixed = (other for other in others if (other[repeats] == other[firsts[groups[repeats]]]).all())
    return sum(1 for other in fixed if np.bincount(other + 1).max() < 0.8 * len(other)) >= 2
