"""Experiments: instances, the runner that turns jobs into records, and the checks on those."""
