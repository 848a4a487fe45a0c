"""Any text as LaTeX that pdflatex sets, and never runs."""

import re
import unicodedata

from mapbench.reporting.text_tables import printable

_GREEK = (
    "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi pi rho varsigma sigma tau "
    "upsilon varphi chi psi omega epsilon phi Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"
)
_SIGNS = (
    "pm times cdot leq geq neq approx sim ll gg propto infty surd in notin subset subseteq cup cap emptyset "
    "to leftarrow leftrightarrow Rightarrow partial sum prod ell lceil rceil lfloor rfloor"
)
_MATHS = zip(
    "αβγδεζηθικλμνξπρςστυφχψωϵϕΓΔΘΛΞΠΣΥΦΨΩ±×·≤≥≠≈∼≪≫∝∞√∈∉⊂⊆∪∩∅→←↔⇒∂∑∏ℓ⌈⌉⌊⌋",
    f"{_GREEK} {_SIGNS}".split(),
    strict=True,
)
_SYMBOLS = zip(
    "\\~^`'\"<>|",
    "backslash asciitilde asciicircum asciigrave quotesingle quotedbl less greater bar".split(),  # noqa: SIM905
    strict=True,
)
_ESCAPES = (
    {letter: "\\" + letter for letter in "#$%&_{}"}
    | {letter: rf"\text{name}{{}}" for letter, name in _SYMBOLS}
    | {letter: rf"$\{name}$" for letter, name in _MATHS}
    # LaTeX has no names for the Greek letters that look like Latin ones.
    | dict(zip("ΑΒΕΖΗΙΚΜΝΟΡΤΧο", "ABEZHIKMNOPTXo", strict=True))
    # After the end of a row, the first two would be read as its arguments.
    | {"[": "{[}", "*": "{*}", "−": "$-$"}
)
_SCRIPTS = {"<super>": "textsuperscript", "<sub>": "textsubscript"}
_SPECIAL = re.compile(rf"[{re.escape(''.join(_ESCAPES))}]|[^ -~¡-ÿ–—‘’“”…]|([-,])(?=\1)")


def latex_text(text: str) -> str:
    """A character that pdflatex's fonts lack is shown by its code point."""

    def escaped(found: re.Match[str]) -> str:
        letter = found[0]
        if script := _SCRIPTS.get(unicodedata.decomposition(letter).partition(" ")[0]):
            return rf"\{script}{{{latex_text(unicodedata.normalize('NFKC', letter))}}}"
        return f"{letter}{{}}" if found[1] else _ESCAPES.get(letter, f"(U+{ord(letter):04X})")

    return _SPECIAL.sub(escaped, printable(text))
