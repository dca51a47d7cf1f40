"""The data dictionary: what each column is, and which values it can have. It is public."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from fedledger.protocol.records import Record

MAX_CLASSES = 200
MAX_FEATURES = 5000
MAX_KNOTS = 32
LARGEST = 1e19
"""A contract holds a range as numbers × 1e18 in 128 bits."""
_WIDEST_SCALES = 500  # every engine's arithmetic is proven this far from the mean

Value = Annotated[str, BeforeValidator(lambda value: str(value) if isinstance(value, int | float) else value)]
"""In TOML, a class or a code may be written without quotes."""
Bound = Annotated[float, Field(ge=-LARGEST, le=LARGEST)]
Range = tuple[Bound, Bound]


class Described(Record):
    name: str
    description: str | None = None
    unit: str | None = None
    missing: tuple[Value, ...] = ()
    """Codes for no value, such as 999, beside an empty cell and the usual words."""


class Number(Described):
    kind: Literal["number"] = "number"
    dates: bool = False
    """Whether cells may be dates, which count as fractional years."""
    mean: float
    scale: float = Field(gt=0)
    fill: float
    """Stands in for a missing cell."""
    usual: Range | None = None
    """The model takes a number beyond this range as its nearer end."""
    possible: Range | None = None
    """A number beyond this range is an error."""
    knots: tuple[Bound, ...] = Field(default=(), max_length=MAX_KNOTS)
    """Where an additive model's curve may bend. About as many rows should lie between each two."""

    @property
    def possible_range(self) -> tuple[float, float]:
        reach = _WIDEST_SCALES * self.scale
        return self.possible or ((-LARGEST, LARGEST) if self.usual else (self.mean - reach, self.mean + reach))

    @property
    def usual_range(self) -> tuple[float, float]:
        return self.usual or self.possible_range

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        (least, most), (low, high) = self.possible_range, self.usual_range
        if (self.usual or self.possible) and not (least <= low < high <= most):
            raise ValueError("a range runs from low to high, and the usual one lies within the possible one")
        if (self.usual or self.possible) and not all(low <= value <= high for value in (self.mean, self.fill)):
            raise ValueError("the mean and the fill must lie within the usual range")
        if list(self.knots) != sorted(set(self.knots)) or not all(low <= knot <= high for knot in self.knots):
            raise ValueError("the knots must rise, and lie within the usual range")
        if self.usual and max(self.mean - low, high - self.mean) > _WIDEST_SCALES * self.scale:
            raise ValueError(f"the usual range must lie within {_WIDEST_SCALES} scales of the mean")
        return self


class Category(Described):
    kind: Literal["category"] = "category"
    values: tuple[Value, ...] = Field(min_length=1)
    """One feature each. A missing or unknown value sets none."""


class Label(Described):
    classes: tuple[Value, ...] = Field(default=(), max_length=MAX_CLASSES)
    """None means regression."""
    merge: dict[str, tuple[Value, ...]] = Field(default_factory=dict)
    """For a class, the other values in the files that count as it."""
    weights: tuple[Annotated[float, Field(gt=0)], ...] = ()
    """One for each class, if one is rare."""
    mean: float = 0
    scale: float = Field(default=1, gt=0)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if len(self.classes) == 1 or len(set(self.classes)) != len(self.classes):
            raise ValueError("a label needs two or more different classes, or none for regression")
        if len(self.weights) not in (0, len(self.classes)) or not set(self.merge) <= set(self.classes):
            raise ValueError("weights and merge must match the classes")
        return self


class Schema(Record):
    label: Label
    columns: tuple[Annotated[Number | Category, Field(discriminator="kind")], ...] = ()
    """None if the task's own code loads the data."""
    unused: tuple[str, ...] = ()
    """Columns that the model does not take, and by which the auditor may still group its rows."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        names = [column.name.casefold() for column in (self.label, *self.columns)]
        if len(set(names)) != len(names):
            raise ValueError("the label and the columns must all have different names")
        if (features := len(self.feature_columns)) > MAX_FEATURES:
            raise ValueError(f"the columns make {features:,} features, and the limit is {MAX_FEATURES:,}")
        return self

    @property
    def names(self) -> list[str]:
        return [column.name for column in (self.label, *self.columns)]

    @property
    def feature_columns(self) -> list[str]:
        """For each feature, the column that it comes from."""
        return [c.name for c in self.columns for _ in (c.values if isinstance(c, Category) else [c.name])]
