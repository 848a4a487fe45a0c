"""Search for models with many labels or hard constraints. Work is counted in table entries touched."""
