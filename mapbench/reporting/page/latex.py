"""A page's tables as a LaTeX document that pdflatex compiles."""

import re
from string import Template

from mapbench.reporting.page.latex_text import latex_text
from mapbench.reporting.page.parts import Notice, Page, printed
from mapbench.reporting.text_tables import Table

_PREAMBLE = r"""\documentclass{article}
\usepackage[T1]{fontenc}
\IfFileExists{lmodern.sty}{\usepackage{lmodern}}{}
\usepackage[a4paper,landscape,margin=15mm]{geometry}
\usepackage{array,booktabs,float,graphicx,longtable}
\setlength{\LTcapwidth}{\linewidth}
% Shrinks a table that is wider than the text.
\newcommand{\fitted}[1]{\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{#1}}
\begin{document}"""
_FLOAT = Template(r"""\begin{table}[H] \centering \caption{$caption} \smallskip
\fitted{\begin{tabular}{$columns}
$head
$body
\bottomrule \end{tabular}} \end{table}""")
_LONG = Template(r"""{\footnotesize\begin{longtable}{$columns} \caption{$caption} \\
$head \endfirsthead
$head \endhead
$body
\bottomrule \end{longtable}}""")
_MOST_LINES_ON_A_PAGE = 28
_LONGEST_UNBROKEN = 50
_WRAPPED = r">{\raggedright\arraybackslash}p{8cm}"


def latex(page: Page) -> str:
    """The notices come too, so that no table is copied without its warnings being seen."""
    parts = [_PREAMBLE, rf"\section*{{{latex_text(page.title)}}}"]
    for block in printed(page.blocks):
        if isinstance(block, Notice):
            parts += map(latex_text, (block.text, *block.items))
        elif isinstance(block, Table):
            parts.append(_table(block))
    return "\n\n".join([*parts, "\\end{document}\n"])


def _table(table: Table) -> str:
    cells = table.cells

    def column(index: int) -> str:
        if index not in table.words:
            return "r"
        return _WRAPPED if any(len(row[index].text) > _LONGEST_UNBROKEN for row in cells) else "l"

    def shown(index: int, text: str, strong: bool) -> str:
        text = latex_text(text if index in table.words else re.sub(r"^-(?=\d)", "−", text))
        return rf"\textbf{{{text}}}" if strong else text

    columns = "".join(map(column, range(len(table.header))))
    head = [r"\toprule", " & ".join(map(latex_text, table.header)) + r" \\", r"\midrule"]
    body = [" & ".join(shown(k, c.text, c.strong) for k, c in enumerate(row)) + r" \\" for row in cells]
    lines = sum(1 + max(len(cell.text) for cell in row) // _LONGEST_UNBROKEN for row in cells)
    caption = latex_text(f"{table.title}. {table.note}".strip())
    form = _LONG if lines > _MOST_LINES_ON_A_PAGE else _FLOAT
    return form.substitute(columns=columns, caption=caption, head="\n".join(head), body="\n".join(body))
