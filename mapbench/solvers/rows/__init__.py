"""Methods that take constraints as they are, with no rewriting into tables."""
