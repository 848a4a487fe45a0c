"""Many solves of one structure: batches of cases, and sessions of edits."""
