"""The command line. Each command imports what it needs when it runs, so that start-up stays short."""

import contextlib
import os
import sys
import threading
from collections.abc import Sequence

import typer

from mapbench.cli import bench, catalogue, generate, info, solve, studies, verify
from mapbench.errors import MapbenchError

app = typer.Typer(
    help="MAP inference in discrete Markov random fields, with answers you can check.",
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    bench.bench,
    solve.solve,
    verify.verify,
    studies.validate,
    studies.reproduce,
    generate.generate,
    info.info,
    catalogue.solvers,
    catalogue.families,
):
    app.command()(command)


@app.callback(invoke_without_command=True)
def _root(
    context: typer.Context, version: bool = typer.Option(False, "--version", help="Show the version.")
) -> None:
    from mapbench import __version__

    if version or context.invoked_subcommand is None:
        print(f"mapbench {__version__}" if version else context.get_help())
        raise typer.Exit


def run(arguments: Sequence[str]) -> int:
    """Run one command, and return its exit status: 0 for an answer, 1 for none, 2 for bad input."""
    try:
        return app(list(arguments), prog_name="mapbench", standalone_mode=False) or 0
    except typer.TyperException as error:
        message = error.format_message()
    except MapbenchError as error:
        message = str(error)
    except MemoryError:
        message = "out of memory"
    print("mapbench:", " ".join(message.splitlines()), file=sys.stderr)
    return 2


def main() -> None:
    # Nothing here multiplies dense matrices, and starting BLAS's threads slows every command.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Names in files, and the Greek in the help, must not crash a console that lacks them.
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    status = run(sys.argv[1:])
    # An outside solver that could not be interrupted would hold up the exit.
    with contextlib.suppress(BrokenPipeError):
        sys.stdout.flush()
    sys.stderr.flush()
    if threading.active_count() > 1:
        os._exit(status)
    sys.exit(status)
