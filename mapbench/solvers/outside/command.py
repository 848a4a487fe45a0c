"""Any program that writes a UAI result file."""

import dataclasses
import math
import re
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from mapbench import formats
from mapbench.errors import FormatError, OptionError, OutsideSolverError, UnsupportedModelError
from mapbench.options import option
from mapbench.result import StopReason
from mapbench.solvers.outside.adapter import Adapter
from mapbench.solvers.outside.answers import Answer, Referee
from mapbench.solvers.outside.command_line import CommandLine
from mapbench.solvers.outside.process import OutsideProcess
from mapbench.solvers.outside.result_file import has_header, last_solution
from mapbench.solvers.outside.user import Limits
from mapbench.solvers.run import Run
from mapbench.solvers.versions import file_digest

_SUFFIXES = {"lg": "LG", "maxcut": "mc"}
_NO_LIMIT = 10**6
"""The seconds that a program is given when there is no time limit."""


@dataclass(frozen=True, kw_only=True)
class Command(Adapter):
    """Any program that writes a UAI result file.

    Its arguments may hold {model}, {evidence}, {start}, {output}, {time_limit}, {whole_seconds},
    {seed} and {threads}. Without {output}, the result is read from its standard output.
    """

    name = "command"
    gains_from_warm_up = False
    folder_option = "folder"

    command: str | tuple[str, ...] = option(help="A list of words, or text to split. No shell runs it.")
    folder: str | None = option(None, help="Where it runs; None for the current folder.")
    format: Literal["uai", "lg", "wcsp", "cfn", "maxcut"] = option("uai", help="Of the file {model}.")
    grace: float = option(1.0, help="Seconds past the limit for a program that is told the limit.", minimum=0)
    ok_statuses: tuple[int, ...] = option((0,), help="The exit statuses that are not failures.")
    optimal_if: str | None = option(None, help="A regular expression; in its output, it claims the optimum.")
    depends_on: str | tuple[str, ...] = option((), help="More files whose change makes saved runs stale.")

    def __post_init__(self) -> None:
        super().__post_init__()
        CommandLine(self.command, self.folder)
        try:
            re.compile(self.optimal_if or "")
        except re.error as error:
            raise OptionError(f"optimal_if is not a regular expression: {error}") from None

    def versions(self) -> dict[str, str]:
        line = CommandLine(self.command, self.folder)
        others = [self.depends_on] if isinstance(self.depends_on, str) else self.depends_on
        files = {line.words[0]: line.program(), **line.scripts(), **{o: line.folder / o for o in others}}
        try:
            return super().versions() | {name: file_digest(path) for name, path in files.items()}
        except OSError as error:
            raise OptionError(f"{self.name} cannot read {error.filename}: {error.strerror}") from None

    def work(self, run: Run) -> StopReason:
        line = CommandLine(self.command, self.folder)
        told = line.placeholders & {"time_limit", "whole_seconds"}
        deadline = run.time_limit + (self.grace if told else 0)
        with tempfile.TemporaryDirectory(prefix="mapbench-", ignore_cleanup_errors=True) as name:
            folder, stdout = Path(name), Path(name, "stdout")
            output = folder / "result.MPE" if "output" in line.placeholders else stdout
            result = _ResultFile(output, run, self.name)
            with run.clock.paused(), stdout.open("wb") as file:
                arguments = line.filled(self._inputs(run, folder, line.placeholders) | {"output": output})
                program = OutsideProcess(self.name, arguments, file, line.folder)
            try:
                # The program works on while we score, so the clock runs too.
                while program.status is None and run.clock.seconds < deadline and not run.halt.is_set():
                    result.look()
                    program.wait_briefly(run)
            except KeyboardInterrupt:
                program.stop()
                result.look()
                raise
            finally:
                program.stop()
            with run.clock.paused():
                return self._conclude(program, result, stdout)

    def _inputs(self, run: Run, folder: Path, wanted: set[str]) -> dict[str, object]:
        model, limits = run.model, Limits(run)
        path = folder / f"model.{_SUFFIXES.get(self.format, self.format)}"
        evidence, start = Path(f"{path}.evid"), folder / "start.MPE"
        if "evidence" in wanted:
            seen = np.flatnonzero(model.observed >= 0)
            formats.write_evidence(evidence, dict(zip(seen.tolist(), model.observed[seen], strict=True)))
            model = dataclasses.replace(model, observed=np.empty(0, np.int32)) if len(seen) else model
        try:
            formats.write(model, path, format=self.format)
        except FormatError as error:
            cause = str(error).removeprefix(f"{path}: ")
            raise UnsupportedModelError(
                f"{self.name} cannot write the model with format={self.format}: {cause}; auto takes any model"
            ) from None
        start.touch()
        if limits.start is not None:
            formats.write_result(start, limits.start)
        seconds = min(limits.seconds, _NO_LIMIT)
        times = {
            "time_limit": np.format_float_positional(seconds, trim="-"),
            "whole_seconds": math.ceil(seconds),
        }
        files = {"model": path, "evidence": evidence, "start": start}
        return {**files, **times, "seed": limits.seed, "threads": limits.threads}

    def _conclude(self, program: OutsideProcess, result: "_ResultFile", stdout: Path) -> StopReason:
        if program.was_stopped:
            result.take(finished=False)
            return StopReason.TIME_LIMIT
        if program.status not in self.ok_statuses:
            raise program.failure()
        if not has_header(result.text()):
            raise program.failure("wrote no UAI result, which starts with the line MPE")
        printed = stdout.read_bytes().decode(errors="replace") if self.optimal_if else ""
        result.take(
            finished=True, optimal=bool(self.optimal_if and re.search(self.optimal_if, printed, re.M))
        )
        return StopReason.COMPLETED


class _ResultFile:
    def __init__(self, path: Path, run: Run, solver: str) -> None:
        self._path, self._run, self._solver = path, run, solver
        self._referee = Referee(run, solver)
        self._stamp = (0, 0)

    def text(self) -> bytes:
        try:
            return self._path.read_bytes()
        except OSError:
            return b""

    def look(self) -> None:
        """Take what is new. A fault may be a file caught half rewritten, so only the last reading raises."""
        try:
            status = self._path.stat()
            if self._stamp != (stamp := (status.st_mtime_ns, status.st_size)):
                self.take(finished=False)
                self._stamp = stamp
        except (OSError, OutsideSolverError):
            return

    def take(self, finished: bool, optimal: bool = False) -> None:
        try:
            labels = last_solution(self.text(), self._run.model.num_variables, finished)
        except FormatError as error:
            raise OutsideSolverError(f"{self._solver} wrote a bad result: {error}") from None
        self._referee.take(Answer(labels, optimal=optimal))
