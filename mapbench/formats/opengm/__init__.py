"""OpenGM's HDF5 files."""
