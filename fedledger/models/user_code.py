"""A user's own torch model and data loader, from a file on this machine. Nothing here comes from a peer."""

import importlib.util
import random
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
import torch
from torch.utils import data

from fedledger.files import file_hash
from fedledger.models.learner import Learner
from fedledger.protocol.errors import BadCode, UnsupportedModel
from fedledger.protocol.schema import Label
from fedledger.protocol.spec import Spec
from fedledger.tables.encoding import Dataset


def custom_learner(spec: Spec, path: Path, device: str) -> Learner:
    _module(path)  # before seeding, since importing it may draw numbers
    torch.default_generator.manual_seed(spec.seed)
    random.seed(spec.seed)
    np.random.seed(spec.seed % 2**32)
    module = _call(path, "model")
    if not isinstance(module, torch.nn.Module):
        raise BadCode(f"model() in {path} must return a torch.nn.Module, and returned {type(module).__name__}.")
    if any(tensor.dtype == torch.bfloat16 for tensor in module.state_dict().values()):
        raise UnsupportedModel(
            f"The model in {path} holds bfloat16 tensors, which Flower cannot carry. Use float16 or float32."
        )
    return Learner(module, _function(path, "loss"), spec.data.label, device)


def load(loader: Path, path: Path, label: Label) -> Dataset:
    """`load(path)` in the loader's file gives inputs and targets, or a torch Dataset or DataLoader of such pairs."""
    loaded = _call(loader, "load", path)
    if isinstance(loaded, data.Dataset):
        loaded = data.DataLoader(loaded, batch_size=256)
    if isinstance(loaded, data.DataLoader):
        loaded = [torch.cat(part) for part in zip(*loaded, strict=True)]
    if not isinstance(loaded, tuple | list) or len(loaded) != 2 or not len(loaded[0]) == len(loaded[1]) > 0:
        raise BadCode(f"load() in {loader} must give as many inputs as targets, and at least one, for {path}.")
    features, targets = map(np.asarray, loaded)
    if not (np.isfinite(features).all() and np.isfinite(targets).all()):
        raise BadCode(f"load() in {loader} gave numbers that are not finite for {path}.")
    if label.classes and not np.isin(targets, range(len(label.classes))).all():
        raise BadCode(f"The targets of {path} must be whole numbers from 0 to {len(label.classes) - 1}.")
    return Dataset(features, targets.reshape(len(targets)).astype(np.int64 if label.classes else np.float64))


def _call(path: Path, name: str, *args: Any) -> Any:
    function = _function(path, name)
    try:
        return function(*args)
    except Exception as error:
        raise BadCode(f"{name}() in {path} failed: {type(error).__name__}: {error}") from error


def _function(path: Path, name: str) -> Callable[..., Any]:
    function: Callable[..., Any] | None = getattr(_module(path), name, None)
    if not callable(function):
        raise BadCode(f"{path} defines no function {name}(). docs/custom-models.md lists what it needs.")
    return function


@cache
def _module(path: Path) -> ModuleType:
    found = importlib.util.spec_from_file_location(f"fedledger_user_{file_hash(path).hex()[:12]}", path)
    if not found or not found.loader:
        raise BadCode(f"{path} is not a Python file.")
    module = sys.modules[found.name] = importlib.util.module_from_spec(found)
    try:
        found.loader.exec_module(module)
    except Exception as error:
        raise BadCode(f"{path} cannot be imported: {type(error).__name__}: {error}") from error
    return module
