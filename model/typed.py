"""Builds dataclasses from JSON or TOML, refusing by name whatever does not fit."""

import dataclasses
import difflib
import math
from collections.abc import Mapping
from types import UnionType
from typing import Any, Literal, TypeVar, Union, get_args, get_origin, get_type_hints

from phraseattn.model.errors import ConfigError

T = TypeVar("T")

_NAMES = {int: "a whole number", float: "a finite number", str: "a string", bool: "true or false"}


def from_mapping(kind: type[T], data: object, where: str = "") -> T:
    """`where` is the dotted name of `data`, for messages."""
    if not isinstance(data, Mapping):
        raise ConfigError(f"{where or 'The top level'} must be a table of settings, not {data!r}.")
    prefix = f"{where}." if where else ""
    hints = get_type_hints(kind)
    fields = {field.name: field for field in dataclasses.fields(kind)}  # type: ignore[arg-type]
    for name in data:
        if name not in fields:
            close = difflib.get_close_matches(name, fields, n=1)
            hint = f"did you mean {prefix}{close[0]}?" if close else f"choose from {', '.join(fields)}."
            raise ConfigError(f"{prefix}{name} is not a setting; {hint}")
    for name, field in fields.items():
        if name not in data and field.default is field.default_factory is dataclasses.MISSING:
            raise ConfigError(f"{prefix}{name} is required.")
    return kind(**{name: _convert(hints[name], value, prefix + name) for name, value in data.items()})


def require(condition: bool, message: str) -> None:
    if not condition:
        raise ConfigError(message)


def _convert(hint: Any, value: object, where: str) -> Any:
    origin, arguments = get_origin(hint), get_args(hint)
    if isinstance(hint, type) and dataclasses.is_dataclass(hint):
        return from_mapping(hint, value, where)
    if origin in (Union, UnionType):  # only `X | None`
        return None if value is None else _convert(arguments[0], value, where)
    if origin is Literal:
        require(value in arguments, f"{where} must be one of {', '.join(arguments)}, not {value!r}.")
        return value
    if origin is tuple and isinstance(value, list | tuple):
        return tuple(_convert(arguments[0], item, f"{where}[{index}]") for index, item in enumerate(value))
    if origin is dict and isinstance(value, Mapping):
        return {key: _convert(arguments[1], item, f"{where}.{key}") for key, item in value.items()}
    if hint is float and isinstance(value, int | float) and not isinstance(value, bool):
        require(math.isfinite(value), f"{where} must be {_NAMES[float]}, not {value!r}.")
        return float(value)
    if type(value) is hint:
        return value
    wanted = _NAMES.get(hint) or ("a list" if origin is tuple else "a table")
    raise ConfigError(f"{where} must be {wanted}, not {value!r}.")
