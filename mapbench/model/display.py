"""Models and results as short text and as HTML for notebooks. No output grows with the model."""

import html
import math
from collections.abc import Iterable, Sequence

import numpy as np

from mapbench.factors import Factors

SHOWN_VARIABLES = 12
_SHOWN_STATES = 6


def shown(name: object, width: int = 40) -> str:
    """A user's name as one printable line of at most `width` characters."""
    text = str(name)[: width + 1]
    text = text if text.isprintable() else repr(text)[1:-1]
    return text if len(text) <= width else text[: width - 1] + "…"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def as_html(
    title: str,
    facts: Iterable[tuple[str, str]],
    columns: Sequence[str],
    rows: Sequence[Sequence[str]],
    num_variables: int,
) -> str:
    """A table of facts, then one of the first variables. Every cell is escaped."""
    parts = [f"<strong>{html.escape(title)}</strong><table>"]
    parts += [f"<tr>{_cells('th', [key])}{_cells('td', [value])}</tr>" for key, value in facts]
    parts.append("</table>")
    if rows:
        parts.append(f"<table><thead><tr>{_cells('th', columns)}</tr></thead><tbody>")
        parts += [f"<tr>{_cells('td', row)}</tr>" for row in rows]
        parts.append("</tbody></table>")
        if len(rows) < num_variables:
            parts.append(f"<p>and {counted(num_variables - len(rows), 'more variable')}</p>")
    # The classes keep MathJax 2 and 3 from reading a name's dollar signs as a formula.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _cells(tag: str, texts: Iterable[str]) -> str:
    return "".join(f'<{tag} style="text-align:left">{html.escape(text)}</{tag}>' for text in texts)


def model_text(model: Factors) -> str:
    parts = [
        f"{counted(model.num_variables, 'variable')} ({np.count_nonzero(model.observed >= 0):,} observed)"
    ]
    parts += [f"{_labels(model)} labels"] * bool(model.num_variables)
    parts += [counted(model.num_factors, "factor")]
    parts += [counted(model.num_constraints, "constraint")] * bool(model.constraints)
    parts += [f"{_grid(model)} grid"] * bool(model.grid_shape)
    return f"<Model: {', '.join(parts)}>"


def model_html(model: Factors) -> str:
    facts = {
        "variables": f"{model.num_variables:,}",
        "grid": _grid(model),
        "labels": _labels(model) if model.num_variables else "",
        "observed": f"{np.count_nonzero(model.observed >= 0):,}",
        "factors": f"{model.num_factors:,}, over at most {counted(model.max_arity, 'variable')}",
        "table entries": f"{len(model.table_entries):,}",
        "constraints": constraints_text(model),
        "objective": str(model.objective),
        "constant": f"{model.constant:.10g}" if model.constant else "",
        "cutoff": f"{model.cutoff:.10g}" if model.cutoff < math.inf else "",
    }
    rows = []
    if model.variable_names or model.state_names:
        for v, name in enumerate((model.variable_names or range(model.num_variables))[:SHOWN_VARIABLES]):
            states = model.state_names[v] if model.state_names else range(model.cardinalities[v])
            listed = ", ".join(map(shown, states[:_SHOWN_STATES])) + ", …" * (len(states) > _SHOWN_STATES)
            rows.append(
                (shown(name), listed, shown(states[model.observed[v]]) if model.observed[v] >= 0 else "")
            )
    title = "Model (Bayesian network)" if model.bayesian else "Model"
    known = [(key, value) for key, value in facts.items() if value]
    return as_html(title, known, ("variable", "states", "observed"), rows, model.num_variables)


def constraints_text(model: Factors) -> str:
    if not (rows := model.constraints):
        return ""
    hard = np.count_nonzero(np.isinf(rows.penalty))
    return f"{hard:,} hard and {rows.num_rows - hard:,} soft, with {counted(len(rows.variables), 'term')}"


def _labels(model: Factors) -> str:
    fewest, most = (model.cardinalities.min(), model.cardinalities.max()) if model.num_variables else (0, 0)
    return f"{most:,}" if fewest == most else f"{fewest:,} to {most:,}"


def _grid(model: Factors) -> str:
    return shown("×".join(map(str, model.grid_shape or ())))
