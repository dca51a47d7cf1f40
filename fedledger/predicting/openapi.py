"""The OpenAPI description of a served model, made from its columns."""

from typing import Any

from fedledger.predicting.card import Card
from fedledger.protocol.schema import Category, Number

MOST_ROWS = 50_000
MOST_BYTES = 32 * 2**20


def description(card: Card) -> dict[str, Any]:
    schema, classes = card.spec.data, card.spec.data.label.classes
    row = _object({column.name: _cell(column) for column in schema.columns})
    number = {"type": ["number", "null"]}
    answer = {"prediction": {"enum": [*classes, None]} if classes else number, "warning": {"type": "string"}}
    answer |= {"score": number, "probability": number} if classes else {}
    refusal = _json(_object({"error": {"type": "string"}}))
    predict = {
        "summary": "Answers each row, in order. One that cannot be answered gets a null prediction, and a warning.",
        "requestBody": {"required": True, **_json(_object({"rows": _list(row)}) | {"required": ["rows"]})},
        "responses": {
            "200": {"description": "The answers.", **_json(_object({"rows": _list(_object(answer))}))},
            "400": {"description": "The request is not as described.", **refusal},
            "413": {"description": f"It has over {MOST_ROWS:,} rows, or {MOST_BYTES:,} bytes.", **refusal},
            "503": {"description": "An auditor has stopped the model.", **refusal},
        },
    }
    return {
        "openapi": "3.1.0",
        "info": {
            "title": f"Task {card.certificate.task}",
            "version": card.certificate.model_digest,
            "description": card.text(),
        },
        "paths": {"/predict": {"post": predict}},
    }


def _cell(column: Number | Category) -> dict[str, Any]:
    words = ". ".join(filter(None, [column.description, column.unit and f"In {column.unit}"]))
    described = {"description": words} if words else {}
    if isinstance(column, Category):
        return {"enum": [*column.values, None], **described}
    bounds = dict(zip(("minimum", "maximum"), column.possible or (), strict=False))
    return {"type": ["number", "null", *["string"] * column.dates], **bounds, **described}


def _object(properties: dict[str, Any]) -> dict[str, Any]:
    return {"type": "object", "properties": properties}


def _list(item: dict[str, Any]) -> dict[str, Any]:
    return {"type": "array", "items": item, "minItems": 1, "maxItems": MOST_ROWS}


def _json(schema: dict[str, Any]) -> dict[str, Any]:
    return {"content": {"application/json": {"schema": schema}}}
