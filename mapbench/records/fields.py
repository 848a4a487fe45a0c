"""What the saved files must hold, checked as they are read, so that no report fails halfway."""

import json
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from mapbench.errors import FormatError
from mapbench.records.record import RECORD_FORMAT_VERSION, NoResult, Record, has_result
from mapbench.result import Status


def _such_that(holds: Callable[[Any], bool], convert: Callable[[Any], Any] = lambda value: value) -> Any:
    def read(value: Any) -> Any:
        if not holds(converted := convert(value)):
            raise ValueError
        return converted

    return read


def _optional(shape: Any) -> Any:
    return lambda value: None if value is None else _read(value, shape)


def _each_value(shape: Any) -> Any:
    return lambda table: _read(table, dict.fromkeys(table, shape))


def _trace(rows: Any) -> list[list[float]]:
    trace = np.array(rows, float)
    if trace.shape[1:] != (3,) or np.isnan(trace).any() or np.isinf(trace[:, 0]).any():
        raise ValueError
    return trace.tolist()


_TEXT = _such_that(lambda value: isinstance(value, str))
_FLAG = _such_that(lambda value: isinstance(value, bool))
_COUNT = _such_that(lambda value: type(value) is int and 0 <= value < 1e300)
_NUMBER = _such_that(lambda value: not math.isnan(value), float)
_SIZE = _such_that(lambda value: value >= 0, float)
_SECONDS = _such_that(math.isfinite, float)

_RUN = {
    **dict.fromkeys(("key", "instance", "solver", "method", "instance_hash", "finished"), _TEXT),
    **dict.fromkeys(("seed", "threads", "variables", "factors"), _COUNT),
    **dict.fromkeys(("energy", "lower_bound", "floor"), _NUMBER),
    **dict.fromkeys(("tolerance", "time_limit"), _SIZE),
    "status": _such_that(lambda value: value in (*Status, *NoResult)),
    "options": {},
    "versions": _each_value(str),
    "hardware": {"cpu": _TEXT, "system": _TEXT, "cores": _optional(_COUNT), "memory_gb": _COUNT},
    "peak_memory_mb": _optional(_COUNT),
}
_RESULT = {"seconds": _SECONDS, "stop_reason": _TEXT, "trace": _trace}
_NO_RESULT = {"seconds": float, "note": _TEXT}
_REFERENCE = {"energy": _NUMBER, "tolerance": _SIZE, "proved": _FLAG, "source": _TEXT}
_PLAN = {
    "title": _TEXT,
    "command": _TEXT,
    "need_optimum": _FLAG,
    "threads": _COUNT,
    "instances": _each_value({"family": _TEXT, "reference": _optional(_REFERENCE)}),
    "keys": [_TEXT],
}


def run_of(line: bytes) -> Record:
    record = _read(_parsed(line), _RUN)
    return _read(record, _RESULT if has_result(record) else _NO_RESULT)


def plan_of(text: bytes) -> dict[str, Any]:
    return _read(_parsed(text), _PLAN)


class NotJsonError(FormatError):
    pass


def _parsed(text: bytes) -> dict[str, Any]:
    try:
        fields = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise NotJsonError(f"this is not JSON: {error}") from None
    version = fields.get("format_version") if isinstance(fields, dict) else None
    if version != RECORD_FORMAT_VERSION:
        raise FormatError(f"format_version is {version!r}; this mapbench reads {RECORD_FORMAT_VERSION}")
    return fields


def _read(value: Any, shape: Any) -> Any:
    """`shape` is a function that converts, a dict of shapes, or a list with the shape of every item."""
    if callable(shape):
        return shape(value)
    if isinstance(value, str) or isinstance(value, dict) != isinstance(shape, dict):
        raise TypeError
    if isinstance(shape, list):
        return [_read(item, shape[0]) for item in value]
    for name, inner in shape.items():
        try:
            value[name] = _read(value.get(name), inner)
        except FormatError as error:
            raise FormatError(f"{error} in {name!r}") from None
        except (TypeError, ValueError, OverflowError):
            raise FormatError(f"a field is missing or damaged: {name!r}") from None
    return value
