"""What a task trains, as the owner proposes it. It is public: trainers read it before they join."""

from typing import Annotated, Literal, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from fedledger.protocol.errors import BadInput, require_version

FORMAT = 1
MAX_SPEC_BYTES = 4 * 2**20
MAX_CLASSES = 200
MAX_FEATURES = 5000
MAX_BLOB_BYTES = 2**30

Family = Literal["linear", "mlp", "svm", "custom"]
Digest = Annotated[str, Field(pattern="^[0-9a-f]{64}$")]


class Record(BaseModel):
    """Something stored as JSON or TOML. A misspelt key is an error, never a silent default."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


class Number(Record):
    kind: Literal["number"] = "number"
    name: str
    mean: float
    scale: float = Field(gt=0)
    fill: float
    """Stands in for a missing cell."""


class Category(Record):
    kind: Literal["category"] = "category"
    name: str
    values: tuple[str, ...] = Field(min_length=1)
    """One feature each. A missing or unknown value sets none."""


class Label(Record):
    name: str
    classes: tuple[str, ...] = Field(default=(), max_length=MAX_CLASSES)
    """None means regression."""
    merge: dict[str, tuple[str, ...]] = {}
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

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        names = [column.name.casefold() for column in (self.label, *self.columns)]
        if len(set(names)) != len(names):
            raise ValueError("the label and the columns must all have different names")
        if len(self.feature_columns) > MAX_FEATURES:
            raise ValueError(
                f"the columns make {len(self.feature_columns):,} features, and the limit is {MAX_FEATURES:,}"
            )
        return self

    @property
    def feature_columns(self) -> list[str]:
        """For each feature, the column that it comes from."""
        return [c.name for c in self.columns for _ in (c.values if isinstance(c, Category) else [c.name])]


class Architecture(Record):
    family: Family = "mlp"
    hidden: tuple[Annotated[int, Field(ge=1)], ...] = Field(default=(32,), min_length=1, max_length=16)
    centres: int = Field(default=200, ge=1, le=5000)
    code: Digest | None = None
    """SHA-256 of the file that defines a custom model. The file itself never travels over the chain or IPFS."""


class Recipe(Record):
    """Each round of local training: so many steps of SGD."""

    steps: int = Field(default=15, ge=1, le=100_000)
    batch: int = Field(default=64, ge=1, le=1_000_000)
    learning_rate: float = Field(default=0.5, gt=0)
    weight_decay: float = Field(default=0.007, ge=0)
    max_gradient: float = Field(default=1, gt=0)


class Spec(Record):
    format: int = FORMAT
    purpose: str = Field(min_length=1, max_length=10_000)
    data: Schema
    model: Architecture = Architecture()
    recipe: Recipe = Recipe()
    seed: int = Field(default=0, ge=0, lt=2**63)
    group: str | None = None
    """The column across whose groups the auditor compares quality."""
    initial_model: Digest | None = None
    blob_bytes: int = Field(default=0, ge=0, le=MAX_BLOB_BYTES)
    """The most that an encrypted model or update takes."""
    predecessor: int | None = None
    """The task whose model this one starts from."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        is_custom = self.model.family == "custom"
        if is_custom != bool(self.model.code) or is_custom == bool(self.data.columns):
            raise ValueError(
                "a custom model needs its code's hash and no columns; the other families, columns and no hash"
            )
        return self


class _Versioned(BaseModel):
    format: int = 1


R = TypeVar("R", bound=Record)


def parse(kind: type[R], content: bytes | str | dict[str, object], what: str) -> R:
    """Read JSON or a mapping. The version is checked first, since a newer format may fail in any other way."""

    def read(model: type[BaseModel]) -> BaseModel:
        return model.model_validate(content) if isinstance(content, dict) else model.model_validate_json(content)

    try:
        if "format" in kind.model_fields:
            require_version(what, read(_Versioned).format, kind.model_fields["format"].default)  # type: ignore[attr-defined]
        record = read(kind)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        raise BadInput(
            f"{what} is not valid: {place}{': ' * bool(place)}{first['msg'].removeprefix('Value error, ')}."
        ) from None
    assert isinstance(record, kind)
    return record
