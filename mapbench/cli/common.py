"""Arguments and output that several commands share."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

from mapbench.errors import OptionError

if TYPE_CHECKING:
    from mapbench.model import Model

PATH = click.Path(readable=False, path_type=Path)

format = click.option(
    "--format", metavar="F", help="Such as uai, wcsp, wcnf, maxcut or ising. Default: by suffix."
)
data = click.option(
    "--data",
    metavar="DIR",
    type=PATH,
    envvar="MAPBENCH_DATA",
    help="Look here for a suite's public files before downloading them.",
)
scheduler = click.option("--scheduler", metavar="ADDRESS", help="Run on a Dask cluster, not on this machine.")
as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
seed = click.option("--seed", metavar="N", default=0, help="Seeds every random choice.")
time_limit = click.option(
    "--time-limit", metavar="S", default=60.0, help="Seconds for a run, or inf. Default: 60."
)


def key_values(pairs: Iterable[str]) -> dict[str, str]:
    values: dict[str, str] = {}
    for pair in pairs:
        key, equals, value = (part.strip() for part in pair.partition("="))
        if not equals or not key:
            raise OptionError(f"expected KEY=VALUE, not {pair!r}")
        if values.setdefault(key, value) != value:
            raise OptionError(f"{key} is given as both {values[key]!r} and {value!r}")
    return values


def print_fields(fields: Iterable[tuple[str, object]]) -> None:
    rows = list(fields)
    width = max(len(name) for name, _ in rows)
    for name, value in rows:
        print(f"{name:<{width}}  {value}")


def size_of(model: "Model") -> str:
    return f"{model.num_variables:,} variables, {model.num_factors:,} factors"


def print_json(value: object) -> None:
    import json

    print(json.dumps(value, allow_nan=False))


@contextmanager
def status_line(text: str) -> Iterator[Callable[[str], None]]:
    """A line on stderr that the yielded function rewrites. It shows only on a terminal."""
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from rich.console import Console
    from rich.live import Live
    from rich.spinner import Spinner
    from rich.text import Text

    spinner = Spinner("dots", Text(text))
    with Live(spinner, console=Console(stderr=True), transient=True, redirect_stdout=False):
        yield lambda update: spinner.update(text=Text(update))


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path | None] = ()) -> None:
    """Fail before the work if an output cannot be written or would replace another file in use."""
    from mapbench.formats.text.paths import check_writable

    in_use = {_identity(path) for path in inputs if path}
    for output in filter(None, outputs):
        if _identity(output) in in_use:
            raise OptionError(f"{output}: this file is already an input or an output of the command")
        in_use.add(_identity(output))
        check_writable(output)


def _identity(path: Path) -> object:
    """The same for all names of one file, even those that differ in case where that does not count."""
    if os.path.isfile(path):
        status = os.stat(path)
        return status.st_dev, status.st_ino
    return os.path.realpath(path)
