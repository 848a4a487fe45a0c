"""Reports from before folders had a ledger, known by how their files begin and end.

An edit in the middle of one cannot be seen, so these files are set aside and never overwritten.
"""

import logging
import re
from pathlib import Path

from mapbench.errors import FormatError
from mapbench.formats.text.paths import checksum, errors_naming

ASIDE = ".earlier-report"

_LAST_NOTE = rb"costs, or multiplying them by a positive one, changes no measure\."
_FORMS = {
    "README.md": rb"# [^\n]*LOC-ALGO.*\nWritten by `mapbench [^\n]*`\. Every seed is fixed[^\n]*\n",
    "verdicts.csv": rb"claim,verdict,evidence\n.*",
    "report.md": rb"# .*" + _LAST_NOTE + rb"\n",
    "report.html": rb"\s*<!DOCTYPE html>.*" + _LAST_NOTE + rb"</p>\n</section>\n</main>\n</body>\n</html>",
    "tables.tex": rb"\\documentclass\{article\}.{,400}\\newcommand\{\\fitted\}.*\\end\{document\}\n",
    "results.csv": rb"instance,solver,seed,energy,lower_bound,status,seconds,[^\n]*,instance_hash,key,.*",
    "ranking.csv": rb"scope,family,place,solver,instances,taken,failed_runs,.*",
    "references.csv": rb"instance,family,variables,factors,instance_hash,floor,reference,.*",
    "measures.csv": rb"instance,family,solver,seed,energy,lower_bound,refuted,late,.*",
    "head-to-head.csv": rb"solver,rival,both_took,energy_wins,.*",
}


def reports_in(folder: Path) -> set[str]:
    """The names of their files, with the plots and tables that their pages link to."""
    names = set()
    for name, form in _FORMS.items():
        path = folder / name
        if path.is_file() and re.fullmatch(form, content := path.read_bytes(), re.DOTALL):
            links = re.findall(rb"\]\(([\w-]+\.(?:png|csv))\)", content) if path.suffix == ".md" else []
            names |= {name, *(link.decode() for link in links)}
    return names | {name.replace(".png", ".svg") for name in names if name.startswith("plot-")}


def set_aside(path: Path) -> None:
    aside = path.with_name(ASIDE)
    if aside.is_symlink():
        raise FormatError(f"{aside}: this is a link, and mapbench needs the name; move it away")
    with errors_naming(aside):
        if not aside.exists():
            aside.mkdir()
            logging.getLogger("mapbench").warning(f"The earlier version's report is kept in {aside}.")
        path.replace(aside / f"{checksum(path)[:12]}-{path.name}")
