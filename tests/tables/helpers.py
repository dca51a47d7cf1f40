import io

import numpy as np

from fedledger.tables.checking import usable_rows
from fedledger.tables.drafting import Choices, draft_schema
from fedledger.tables.encoding import encode
from fedledger.tables.numbers import read_numbers
from fedledger.tables.reading import as_table, read_table


def parsed(content, name="f.csv", **options):
    return read_table(io.BytesIO(content.encode() if isinstance(content, str) else content), name, **options)


def as_saved(frame):
    """Through a CSV file, where a cell has no type."""
    return parsed(frame.to_csv(index=False))


def numbers_in(table, name):
    return read_numbers(table.column(name)).checked(table, table.column(name)).tolist()


def drafted(frame, label="ill", **choices):
    return draft_schema([as_saved(frame)], Choices(label=label, **choices))


def entry(frame, name, **choices):
    """The column's entry in the drafted schema, or None if it is left out."""
    return next((column for column in drafted(frame, **choices).schema.columns if column.name == name), None)


def checked(frame, schema):
    return usable_rows(as_saved(frame), schema)


def assert_same_rows(table, frame, schema):
    found, expected = (encode(usable_rows(each, schema), schema) for each in (table, as_table(frame)))
    np.testing.assert_array_equal(found.features, expected.features)
    np.testing.assert_array_equal(found.targets, expected.targets)
