"""Frozen dataclasses whose fields are checked against their annotations and can be set from text."""

import dataclasses
import functools
import math
import numbers
import types
import typing
from collections.abc import Callable, Mapping
from typing import Any, Literal, Self

from mapbench.errors import OptionError

_hints: Callable[[type], dict[str, Any]] = functools.cache(typing.get_type_hints)
_PLAIN = frozenset([bool, int, float, str, types.NoneType])


def option(
    default: Any = dataclasses.MISSING,
    *,
    help: str,
    minimum: float = -math.inf,
    maximum: float = math.inf,
    above: float = -math.inf,
    below: float = math.inf,
) -> Any:
    """A field of `Options`. The limits apply to a number, and to each number of a tuple."""
    limits = {"at least": minimum, "at most": maximum, "above": above, "below": below}
    return dataclasses.field(default=default, metadata={"help": help, "limits": limits})


@dataclasses.dataclass(frozen=True, kw_only=True)
class Options:
    """Fields may be bool, int, float, str, Literal, tuple[T, ...], None, or unions of those."""

    def __post_init__(self) -> None:
        values = vars(self)
        for name in _fields(type(self)):
            value = getattr(self, name)
            values[name] = (_remembered if type(value) in _PLAIN else _checked_field)(type(self), name, value)

    @classmethod
    def configure(cls, values: Mapping[str, Any], owner: str) -> Self:
        """From values or their text, as typed on a command line. `owner` names this in errors."""
        fields = _fields(cls)
        values = {key if key in fields else key.replace("-", "_"): value for key, value in values.items()}
        for name in values:
            if name not in fields:
                known = f"its options are {', '.join(fields)}" if fields else "it has none"
                raise OptionError(f"{owner} has no option {name!r}; {known}")
        for name, field in fields.items():
            if name not in values and field.default is dataclasses.MISSING:
                raise OptionError(f"{owner} needs the option {name!r}")
        try:
            return cls(**values)
        except OptionError as error:
            raise OptionError(f"{owner}: {error}") from None


_fields: Callable[[type], dict[str, dataclasses.Field[Any]]] = functools.cache(
    lambda owner: {field.name: field for field in dataclasses.fields(owner)}
)


def _checked_field(owner: Any, name: str, value: Any) -> Any:
    value = checked(name, value, _hints(owner)[name])
    _check_limits(name, value, _fields(owner)[name].metadata.get("limits", {}))
    return value


_remembered: Callable[..., Any] = functools.lru_cache(maxsize=1024, typed=True)(_checked_field)
"""Checking the same options again would take a tenth of a small solve."""


def checked(name: str, value: Any, hint: Any) -> Any:
    """`value`, or what its text stands for, as the type `hint`."""
    if hint is bool and isinstance(value, bool):
        return value
    is_union = typing.get_origin(hint) in (typing.Union, types.UnionType)
    choices = typing.get_args(hint) if is_union else (hint,)
    for choice in choices:
        try:
            return _converted(value, choice)
        except (TypeError, ValueError, KeyError, OverflowError):
            continue
    wanted = " or ".join(_described(choice) for choice in choices if choice is not types.NoneType)
    raise OptionError(f"{name} must be {wanted}, not {value!r}")


def _converted(value: Any, hint: Any) -> Any:
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin is Literal:
        return {str(choice): choice for choice in arguments}[str(value)]
    if origin is tuple:
        if isinstance(value, str):
            value = value.strip("[]()").replace("x", ",").replace("×", ",").split(",")
        items = [value] if isinstance(value, numbers.Number) else value
        return tuple(_converted(item, arguments[0]) for item in items)
    if hint is types.NoneType:
        return {"none": None}[str(value).lower()]
    if hint is bool:
        return {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}[
            str(value).lower()
        ]
    if hint is str and isinstance(value, str):
        return value
    if hint in (int, float) and isinstance(value, str | numbers.Real) and not isinstance(value, bool):
        number = float(value)
        if hint is float and not math.isnan(number):
            return number
        if number.is_integer():
            return int(str(value)) if str(value).isdecimal() else int(number)
    raise TypeError(hint)


def _described(hint: Any) -> str:
    if typing.get_origin(hint) is Literal:
        return f"one of {', '.join(map(repr, typing.get_args(hint)))}"
    if typing.get_origin(hint) is tuple:
        return f"a list, each item {_described(typing.get_args(hint)[0])}"
    return {bool: "true or false", int: "a whole number", float: "a number", str: "text"}[hint]


def _check_limits(name: str, value: Any, limits: Mapping[str, float]) -> None:
    for number in value if isinstance(value, tuple) else (value,):
        if not limits or not isinstance(number, int | float):
            continue
        if isinstance(number, float) and math.isinf(number):
            raise OptionError(f"{name} must be finite")
        holds = {
            "at least": number >= limits["at least"],
            "at most": number <= limits["at most"],
            "above": number > limits["above"],
            "below": number < limits["below"],
        }
        for rule, limit in limits.items():
            if not holds[rule]:
                raise OptionError(f"{name} must be {rule} {limit:g}, not {number}")
