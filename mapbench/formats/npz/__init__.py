"""mapbench's own format."""
