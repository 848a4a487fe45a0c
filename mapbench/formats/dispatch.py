"""From a file's name to its reader or writer."""

from collections.abc import Mapping
from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple

from mapbench.errors import FormatError, InputError
from mapbench.formats import limits
from mapbench.formats.openings import likely_formats
from mapbench.formats.text.paths import FilePath, as_path, atomic_write, errors_naming, unpacked_name
from mapbench.formats.text.source import Source

if TYPE_CHECKING:
    from mapbench.model import Model


class Format(NamedTuple):
    name: str
    suffixes: tuple[str, ...]
    writer: str | None
    """The module whose `write_NAME` turns a model into pieces of the file."""
    reader: str | None
    """The module whose `read_NAME` turns a `Source` into a model."""
    objective: str | None
    """How the energy of a file written in this format reads. None if the file says."""


_PROBABILITY = "log10 probability"
_FORMATS = (
    Format("uai", (".uai",), "mapbench.formats.uai", "mapbench.formats.uai", _PROBABILITY),
    Format("lg", (".lg",), "mapbench.formats.uai", "mapbench.formats.uai", _PROBABILITY),
    Format("maxcut", (".mc",), "mapbench.formats.maxcut", "mapbench.formats.maxcut", "cut weight"),
    Format("wcsp", (".wcsp",), "mapbench.formats.wcsp", "mapbench.formats.wcsp", "cost"),
    Format("cfn", (".cfn",), "mapbench.formats.cfn.writer", "mapbench.formats.cfn.reader", "cost"),
    Format("wcnf", (".wcnf",), "mapbench.formats.clauses", "mapbench.formats.clauses", "cost"),
    Format("cnf", (".cnf",), "mapbench.formats.clauses", "mapbench.formats.clauses", "cost"),
    Format("qubo", (".qubo",), "mapbench.formats.quadratic", "mapbench.formats.quadratic", "cost"),
    Format("qpbo", (".qpbo",), "mapbench.formats.quadratic", "mapbench.formats.quadratic", "cost"),
    Format("ising", (".ising",), "mapbench.formats.quadratic", "mapbench.formats.quadratic", "cost"),
    Format("opengm", (".h5", ".hdf5"), None, "mapbench.formats.opengm.reader", "cost"),
    Format("opengm_product", (), None, "mapbench.formats.opengm.reader", _PROBABILITY),
    Format("bif", (".bif",), "mapbench.formats.bif", "mapbench.formats.bif", _PROBABILITY),
    Format("xmlbif", (".bifxml", ".xmlbif"), None, "mapbench.formats.networks", _PROBABILITY),
    Format("net", (".net",), None, "mapbench.formats.networks", _PROBABILITY),
    Format("xdsl", (".xdsl",), None, "mapbench.formats.networks", _PROBABILITY),
    Format("npz", (".npz",), "mapbench.formats.npz.archive", "mapbench.formats.npz.archive", None),
    Format("lp", (".lp",), "mapbench.formats.lp_mps.program", None, "cost"),
    Format("mps", (".mps",), "mapbench.formats.lp_mps.program", None, "cost"),
)
FORMATS = tuple(known.name for known in _FORMATS)
READ = tuple(known.name for known in _FORMATS if known.reader)
WRITTEN = tuple(known.name for known in _FORMATS if known.writer)


def read(
    path: FilePath, *, format: str | None = None, evidence: FilePath | Mapping[int, int] | None = None
) -> "Model":
    """The model in a file, plain or compressed.

    `format` is one of `FORMATS`, and follows the suffix by default. `evidence` is an evidence
    file, by index or by name, or {variable index: label index}.
    """
    source = Source(path)
    chosen = format_of(path, format, source=source)
    with errors_naming(path):
        model = _function(chosen.reader, f"read_{chosen.name}")(source)
    if evidence is None:
        return model
    if isinstance(evidence, Mapping):
        return model.given(evidence)
    from mapbench.formats.assignments.numeric_files import read_evidence

    labels = read_evidence(evidence, model)
    try:
        return model.given(labels)
    except InputError as error:
        raise FormatError(f"{evidence}: with the evidence that {path} holds, {error}") from None


def write(model: "Model", path: FilePath, *, format: str | None = None) -> None:
    """Save a model so that every assignment keeps its energy, or refuse and leave `path` as it was."""
    from mapbench.model import Model  # loads numpy

    if not isinstance(model, Model):
        raise InputError(f"write takes a Model and then a path, not a {type(model).__name__}")
    chosen, size = format_of(path, format), 0
    with errors_naming(path), atomic_write(path) as file:
        for piece in _function(chosen.writer, f"write_{chosen.name}")(model):
            size += len(piece)
            if chosen.reader and size > limits.MAX_FILE_BYTES:
                raise OSError(f"it would pass the limit of {limits.MAX_FILE_BYTES:,} bytes that can be read")
            file.write(piece)


def _function(module: str | None, name: str) -> Any:
    return getattr(import_module(str(module)), name)


def format_of(
    path: FilePath, name: str | None, option: str = "format", source: Source | None = None
) -> Format:
    """The format of this name, or else of the suffix, to read `source` or else to write.

    `option` is how the user can name one.
    """
    usable = READ if source else WRITTEN
    for known in _FORMATS:
        if (
            unpacked_name(as_path(path)).lower().endswith(known.suffixes)
            if name is None
            else str(name).lower() in (known.name, *(suffix[1:] for suffix in known.suffixes))
        ):
            if known.name in usable:
                return known
            if source:
                raise FormatError(
                    f"{path}: .{known.name} files are written for other solvers, and cannot be read"
                )
            instead = "bif" if known.reader == "mapbench.formats.networks" else "cfn"
            raise FormatError(f"{path}: {known.name} files are only read; write .{instead} or .npz instead")
    choices = ", ".join(usable)
    if name is not None:
        raise FormatError(f"{path}: unknown format {name!r}; the formats are {choices}")
    if source is None:
        advice = f"; set {option} to one of {choices}"
    elif likely := likely_formats(source):
        advice = f"; by the way it opens, set {option} to {' or '.join(likely)}"
    else:
        advice = f", and it opens like none that {option} can name: {choices}"
    raise FormatError(f"{path}: the suffix does not tell the format{advice}")
