"""Maximum flow, and the networks that binary models and moves make."""
