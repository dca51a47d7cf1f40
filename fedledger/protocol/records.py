"""What is stored as JSON or TOML, and how it is read."""

from decimal import Decimal
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from fedledger.protocol.errors import BadFile, FedledgerError, require_version

Digest = Annotated[str, Field(pattern="^[0-9a-f]{64}$")]

Ether = Annotated[Decimal, Field(ge=0, le=10**9, decimal_places=24)]
Seconds = Annotated[int, Field(ge=1, le=365 * 86_400)]


class Record(BaseModel):
    """A misspelt key is an error, never a silent default."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


class _Versioned(BaseModel):
    format: int = 1


def parse[R: Record](
    kind: type[R], content: bytes | str | dict[str, object], what: str, refusal: type[FedledgerError] = BadFile
) -> R:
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
        raise refusal(
            f"{what} is not valid: {place}{': ' * bool(place)}{first['msg'].removeprefix('Value error, ')}."
        ) from None
    assert isinstance(record, kind)
    return record
