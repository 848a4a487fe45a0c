"""Many cases of one structure: elimination in lanes, a cut that takes edits, and the scoring of both."""
