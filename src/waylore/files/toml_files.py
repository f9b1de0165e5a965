"""TOML files checked against a pydantic model."""

import tomllib
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from waylore.errors import InputError

Model = TypeVar("Model")


def explain(error: ValidationError) -> str:
    """Each fault with the path of its key."""
    faults = []
    for fault in error.errors():
        place = ".".join(str(part) for part in fault["loc"])
        is_unknown = fault["type"] in ("extra_forbidden", "unexpected_keyword_argument")
        reason = "unknown key; check its spelling" if is_unknown else fault["msg"]
        faults.append(f"{place}: {reason}" if place else reason)
    return "; ".join(faults)


def parse_toml(path: str | PathLike[str]) -> dict[str, Any]:
    """The file's tables, unchecked."""
    try:
        return tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{path} is not valid TOML in UTF-8: {error}.") from None


def read_toml(path: str | PathLike[str], model: type[Model]) -> Model:
    """The file as an instance of `model`."""
    try:
        return TypeAdapter(model).validate_python(parse_toml(path))
    except ValidationError as error:
        raise InputError(f"{path}: {explain(error)}.") from None
