"""The tasks that raise the bound."""
