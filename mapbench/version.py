"""Apart from the package's front, which names every layer."""

__version__ = "0.1.0"
