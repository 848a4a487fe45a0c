"""The tasks that look for good labels."""
