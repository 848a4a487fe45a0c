"""Which formats a file could be in, by its first bytes. Only for advice: nothing is read on a guess."""

import codecs
import re

from mapbench.formats.text.source import Source

HDF5_MAGIC = b"\x89HDF\r\n\x1a\n"
_LOOKED_AT = 1 << 16
_COMMENTS = rb"(?:\s++|(?:#|%|//|c\s)[^\r\n]*+|/\*.*?\*/)*+"
_END = rb"[ \t]*+(?:[#\r\n]|\Z)"
_TERM = rb"\d++[ \t]++\d++[ \t]++[-+.\de]++" + _END
_OPENINGS = {
    "uai": rb"(?:markov|bayes)\s",
    "lg": rb"(?:markov|bayes)\s",
    "maxcut": rb"\d++[ \t]++\d++" + _END + _COMMENTS + _TERM,
    "wcsp": rb"\S++(?:[ \t]++\d++){4}" + _END + _COMMENTS + rb"-?[1-9]",
    "cfn": rb'[{\[]\s*+(?:"?problem\b|[{\[][^{}]*[<>])',
    "wcnf": rb"p\s++wcnf\s|(?:(?:h|\d++)(?:[ \t]++-?[1-9]\d*+)++[ \t]++0\s*+){2}",
    "cnf": rb"p\s++cnf\s",
    "qubo": rb"p\s++qubo\s",
    "qpbo": rb"-?\d++[ \t]++-?\d++" + _END + _COMMENTS + _TERM,
    "ising": rb"(?:\d++[ \t]++\d++" + _END + _COMMENTS + rb")?" + _TERM,
    "opengm": HDF5_MAGIC,
    "bif": rb"(?:network|variable)\s",
    "xmlbif": rb"(?=<).*?<BIF\b",
    "net": rb"net\s*+\{|node\s",
    "xdsl": rb"(?=<).*?<smile\b",
    "npz": rb"PK.*?\.npy",
}


def likely_formats(source: Source) -> list[str]:
    opening = next(source.unpacked(), b"")[:_LOOKED_AT].removeprefix(codecs.BOM_UTF8)
    flags = re.IGNORECASE | re.DOTALL
    return [
        name
        for name, start in _OPENINGS.items()
        if re.match(b"%b(?:%b)" % (_COMMENTS, start), opening, flags)
    ]
