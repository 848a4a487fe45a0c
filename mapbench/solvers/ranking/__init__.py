"""The k best assignments: listed where the model is narrow, and else in narrow parts that `auto` walls in."""
