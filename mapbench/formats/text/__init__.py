"""From bytes to tokens and numbers, and back. Nothing here knows a format."""
