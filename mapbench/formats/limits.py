"""What a file may ask for, beside the limits of every model."""

MAX_FILE_BYTES = 4 << 30
"""After unpacking."""
MAX_BLANK_BYTES = 16 << 20
"""In a row."""
MAX_TOKEN_BYTES = 16 << 20
"""In CFN and BIF: of a name with the comments before it, of a property, or of a list of names in BIF."""
MAX_LINE_BYTES = 64 << 20
"""In WCNF, CNF, QUBO and Ising files."""
FREE_COUNT = 1 << 19
ITEMS_A_PACKED_BYTE = 4
FACTORS_A_PACKED_BYTE = 64
"""A compressed file holds `FREE_COUNT` things, and so many more for each byte. Items are read one by one."""
MAX_NETWORK_BYTES = 256 << 20
MAX_NETWORK_ENTRIES = 1 << 24
"""Of a file for pyAgrum, which counts exactly in float32 up to here."""
MAX_ALL_DIFFERENT_LABELS = 1 << 26
"""Over the scopes of all such functions in a file."""
MAX_ENTRIES = 1_000_000_000
"""Over all tables together, once those given by a default cost are filled in."""
MAX_UNNAMED_STATES = 10_000_000
"""In a CFN file that names the states of some variables; past it, no state keeps its name."""


def too_many_entries(count: float) -> str:
    return f"the tables need {count:.4g} entries, more than the limit of {MAX_ENTRIES:,}"
