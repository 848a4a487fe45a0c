"""The command line. Each command imports what it needs when it runs, so that start-up stays short."""

import gc
import os
import signal
import sys
import threading
from collections.abc import Sequence

import click

from mapbench.cli import bench, catalogue, convert, generate, info, solve, studies, verify
from mapbench.errors import MapbenchError
from mapbench.version import __version__

_INTERRUPTED = 130


@click.group(
    commands=[
        bench.bench,
        bench.report,
        solve.solve,
        verify.verify,
        studies.validate,
        studies.reproduce,
        generate.generate,
        info.info,
        convert.convert,
        catalogue.solvers,
        catalogue.families,
    ],
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__, message="mapbench %(version)s")
@click.pass_context
def app(context: click.Context) -> None:
    """MAP inference in discrete Markov random fields, with answers you can check."""
    if context.invoked_subcommand is None:
        print(context.get_help())


def run(arguments: Sequence[str]) -> int:
    """Run one command, and return its exit status: 0 for an answer, 1 for none, 2 for bad input."""
    try:
        status = app(list(arguments), prog_name="mapbench", standalone_mode=False) or 0
        sys.stdout.flush()
        return status
    except click.Abort:
        return _INTERRUPTED
    except click.ClickException as error:
        message = error.format_message()
    except MapbenchError as error:
        message = str(error)
    except OSError as error:
        message = f"{error.filename or 'output'}: {error.strerror}"
    except MemoryError:
        message = "out of memory"
    print("mapbench:", " ".join(message.splitlines()), file=sys.stderr)
    return 2


def main() -> None:
    # Nothing here multiplies dense matrices, and starting BLAS's threads slows every command.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Importing makes many objects and little garbage, so collecting often only slows it.
    gc.set_threshold(100_000)
    # Names in files, and the Greek in the help, must not crash a console that lacks them.
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    # Batch schedulers end a job with SIGTERM.
    if signal.getsignal(signal.SIGTERM) == signal.SIG_DFL:
        signal.signal(signal.SIGTERM, signal.default_int_handler)
    status = run(sys.argv[1:])
    # An outside solver that could not be interrupted would hold up the exit, and output that could not
    # be written would fail again during it.
    if threading.active_count() > 1 or status == 2:
        sys.stderr.flush()
        os._exit(status)
    gc.freeze()
    sys.exit(status)
