"""What the benchmark scripts share: timing and tables."""

import argparse
import math
import time
from collections.abc import Callable, Iterable, Mapping

import pandas as pd

import mapbench as mb
from mapbench.reporting.text_tables import Table, markdown_table

Row = dict[str, object]


def seconds_to(result: mb.Result, energy: float) -> float:
    return next((row.seconds for row in result.trace if row.energy <= energy), math.inf)


def best_seconds(action: Callable[[], object], repeats: int = 3) -> float:
    """The shortest of some runs, after one that is not timed."""
    action()
    seconds = []
    for _ in range(repeats):
        began = time.perf_counter()
        action()
        seconds.append(time.perf_counter() - began)
    return min(seconds)


def print_table(title: str, rows: Iterable[Row]) -> None:
    def text(cell: object) -> object:
        return f"{cell:.3g}" if isinstance(cell, float) else cell

    frame = pd.DataFrame([{name: text(cell) for name, cell in row.items()} for row in rows])
    print(f"\n{title}\n\n{markdown_table(Table.of(frame.fillna('-')))}", flush=True)


def run_chosen(description: str | None, comparisons: Mapping[str, Callable[[], Iterable[Row]]]) -> None:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", choices=list(comparisons), action="append", help="repeatable; default: all")
    for name in parser.parse_args().only or comparisons:
        print_table(comparisons[name].__doc__ or name, comparisons[name]())
