"""Converters to and from other libraries. They read `Factors`, and give the arguments for a `Model`."""
