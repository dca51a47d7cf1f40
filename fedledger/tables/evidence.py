"""What sample tables show about one column, and about how many people they describe."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from fedledger.protocol.decision import Floats
from fedledger.tables import identifiers, names
from fedledger.tables.missing_codes import missing_codes
from fedledger.tables.numbers import DECIMAL_COMMA, NOT_A_NUMBER, Reading, are_lists, read_numbers
from fedledger.tables.table import Column, Indices, Table

_GENOTYPE = re.compile(r"(([a-z])[/|]?\2 ?)+")
_POSITIVE = re.compile(r"\++|\+/-|±")


class ColumnEvidence:
    def __init__(self, tables: Sequence[Table], name: str, missing: tuple[str, ...]) -> None:
        self.name, self.missing, self._tables = name, missing, tables
        self._parts = [table.find(name) or Column(name, np.full(len(table), np.nan)) for table in tables]

    @cached_property
    def _readings(self) -> list[Reading]:
        return [read_numbers(part, self.missing) for part in self._parts]

    @cached_property
    def numbers(self) -> Floats:
        return np.concatenate([reading.numbers for reading in self._readings])

    @cached_property
    def _texts(self) -> list[list[str]]:
        """Each file's distinct cells that are not plain numbers, or the first thousand of them."""
        return [[names.tidy(text) for text in part.texts.unique()[:1000].to_pylist()] for part in self._parts]

    @property
    def has_words(self) -> bool:
        return any(NOT_A_NUMBER in reading.causes for reading in self._readings)

    @property
    def has_dates(self) -> bool:
        return any(reading.has_dates for reading in self._readings)

    @property
    def unit(self) -> str | None:
        return next((reading.unit for reading in self._readings if reading.unit), None)

    @cached_property
    def codes(self) -> Indices:
        """Equal where cells are spelt alike in one file, and -1 where they are empty."""
        parts, start = [], 0
        for part in self._parts:
            codes, numbers = pd.factorize(part.plain)
            codes[part.text_rows] = part.texts.dictionary_encode().indices.to_numpy() + len(numbers)
            parts.append(np.where(codes < 0, -1, codes + start))
            start += int(codes.max()) + 1
        return np.concatenate(parts)

    def measurements(self) -> tuple[Floats, tuple[str, ...]]:
        """The numbers, and the codes for no value that were given or guessed. A cell that is neither is refused."""
        for table, part, reading in zip(self._tables, self._parts, self._readings, strict=True):
            if NOT_A_NUMBER in reading.causes[:1]:
                row, remedy = (
                    reading.fault_rows[0],
                    "Mend it, list it under `missing`, or make the column `categorical`",
                )
                raise table.problem(row, self.name, f"{part.cell(row)!r} is not a number, as other cells are. {remedy}")
            reading.checked(table, part)
        guessed = missing_codes(self.numbers)
        return np.where(np.isin(self.numbers, list(map(float, guessed))), np.nan, self.numbers), (
            *self.missing,
            *guessed,
        )

    def categories(self, missing: Collection[str] = ()) -> tuple[Indices, list[str]]:
        """An index for each row (-1 if missing), and the values, each under its commonest spelling."""
        spelt = [part.values() for part in self._parts]
        counts = Counter[str]()
        for codes, spellings in spelt:
            for text, count in zip(spellings, np.bincount(codes[codes >= 0]).tolist(), strict=True):
                counts[text] += count
        no_value = (names.MISSING - ({"-"} if any(map(_POSITIVE.fullmatch, counts)) else set())) | set(
            map(names.number_key, (*self.missing, *missing))
        )
        loosely = names.key if any(names.are_codes(spellings) for _, spellings in spelt) else names.number_key
        alike = defaultdict(list)
        for text, _ in counts.most_common():
            if names.number_key(text) not in no_value:
                alike[loosely(text)].append(text)
        # Case tells genotypes apart, and whatever else would never vary without it.
        groups = [
            group
            for key, texts in alike.items()
            for group in (
                [[t] for t in texts]
                if _GENOTYPE.fullmatch(key) or (len(alike) == 1 and key.isalpha() and len(key) < 3)
                else [texts]
            )
        ]
        index_of = {text: index for index, group in enumerate(groups) for text in group}
        rows = [np.array([*(index_of.get(text, -1) for text in spellings), -1])[codes] for codes, spellings in spelt]
        return np.concatenate(rows), [group[0] for group in groups]

    def holds_measurements(self) -> bool:
        """Also if a few words stand among them, which are then refused by name and do not make it a category."""
        numbers = self.numbers.copy()
        starts = np.cumsum([0, *map(len, self._tables)])
        censored = np.concatenate(
            [reading.censored_rows + at for reading, at in zip(self._readings, starts, strict=False)]
        )
        numbers[censored] = np.nan
        distinct = np.unique(numbers[~np.isnan(numbers)])
        lists = (
            part.marks != DECIMAL_COMMA and are_lists(texts)
            for part, texts in zip(self._parts, self._texts, strict=True)
        )
        has_zeros = any(names.has_leading_zero(text) for texts in self._texts for text in texts)
        if (
            any(lists)
            or has_zeros
            or (identifiers.is_named_as_codes(self.name) and len(distinct) > 2 and not self.has_dates)
        ):
            return False
        if not self.has_words:
            return not len(censored) or len(distinct) >= 5 or bool((distinct % 1).any())
        words = {
            part.cell(row)
            for part, reading in zip(self._parts, self._readings, strict=True)
            for row in reading.fault_rows[:200]
        }
        is_measured = len(distinct) > 10 or (len(distinct) >= 5 and (distinct.max() > 20 or (distinct % 1).any()))
        return bool(is_measured and len(words) <= max(3, len(distinct) // 5))

    def is_identifier(self, columns: Iterable[ColumnEvidence]) -> bool:
        spellings = [text for texts in self._texts for text in texts if names.key(text) not in names.MISSING]
        plain = [names.spell(n) for part in self._parts for n in pd.unique(part.plain[~np.isnan(part.plain)])[:100]]
        if (
            identifiers.names_people(self.name, (spellings if self.has_words else [*plain, *spellings]))
            and not self.has_dates
        ):
            return True
        if not self.has_words:
            return any(identifiers.numbers_rows(self.name, reading.numbers) for reading in self._readings)
        return identifiers.fixes_other_columns(self.codes, [other.codes for other in columns if other is not self])


@dataclass(frozen=True)
class People:
    """Whose each row is. With no identifier to tell, each row is another person."""

    of_row: Indices

    @classmethod
    def of(cls, identifying: Sequence[ColumnEvidence], rows: int) -> People:
        """By the identifier that tells the fewest apart. One with under ten values may name sites instead."""
        found = cls(np.arange(rows))
        for column in identifying:
            people = cls(np.where(column.codes < 0, -1 - np.arange(rows), column.codes))
            if people.count < found.count and (people.count >= 10 or identifiers.is_named_for_a_person(column.name)):
                found = people
        return found

    @property
    def count(self) -> int:
        return len(np.unique(self.of_row))

    def one_each(self, numbers: Floats) -> Floats:
        """Each person's first."""
        rows = np.flatnonzero(~np.isnan(numbers))
        return numbers[rows[np.unique(self.of_row[rows], return_index=True)[1]]]

    def by_value(self, codes: Indices, values: Sequence[str]) -> Counter[str]:
        """How many people have each value. Two codes may stand for one."""
        index, distinct = pd.factorize(np.array(values, dtype=object))
        pairs = pd.DataFrame({"value": index[codes[codes >= 0]], "person": self.of_row[codes >= 0]}).drop_duplicates()
        return Counter(dict(zip(distinct, np.bincount(pairs.value, minlength=len(distinct)).tolist(), strict=True)))
