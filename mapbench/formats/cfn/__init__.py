"""toulbar2's CFN format."""
