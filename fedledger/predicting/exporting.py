"""Writing a model in the form that a file's name asks for."""

from importlib.util import find_spec
from pathlib import Path

from fedledger.files import starts_with, write_own
from fedledger.predicting import plotting, terms
from fedledger.predicting.model_file import Certified, holds_a_model, model_file
from fedledger.protocol.decision import Floats
from fedledger.protocol.errors import BadOption, UnsupportedModel
from fedledger.protocol.spreadsheet import as_text


def write(path: Path, certified: Certified, to_log_odds: Floats | None) -> None:
    match path.suffix.lower():
        case ".zip":
            write_own(path, model_file(certified), "a model's file", holds_a_model)
        case ".onnx":
            if not find_spec("onnx"):
                raise UnsupportedModel("ONNX needs the onnx extra. In fedledger's folder, run pip install '.[onnx]'.")
            from fedledger.predicting import onnx_graph

            content = onnx_graph.onnx_file(certified.card, terms.code_of(certified, "become ONNX"), to_log_odds)
            write_own(path, content, "an ONNX export", starts_with(content[: content.index(b"fedledger") + 9]))
        case ".csv":
            table = terms.coefficients(certified, to_log_odds).map(
                lambda cell: as_text(cell) if isinstance(cell, str) else cell
            )
            content = table.to_csv(index=False).encode("utf-8-sig")
            write_own(path, content, "a model's coefficients", starts_with("column,value,unit,".encode("utf-8-sig")))
        case ".svg":
            content = plotting.plot(terms.curves(certified), certified.card.spec.data).encode()
            write_own(path, content, "a model's curves", lambda found: plotting.TITLE.encode() in found.read_bytes())
        case _:
            raise BadOption(f"A model's file must end in .zip, .onnx, .csv or .svg; {path} does not.")
