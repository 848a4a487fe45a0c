"""Why does the printer print nothing? Three questions to one Bayesian network, with three answers."""

from pathlib import Path

import mapbench as mb

network = mb.read(Path(__file__).parents[2] / "instances/examples/printer.bif")
model = network.given_names({"Page": "none", "Light": "on"})
names, states = model.variable_names, model.state_names
faults = [names.index(name) for name in ("Cable", "Driver", "Paper")]


def described(labels: list[int]) -> str:
    return ", ".join(f"{names[v]}={states[v][label]}" for v, label in zip(faults, labels, strict=True))


joint = mb.solve(model, "elimination")
chance = mb.probability(model, joint.assignment)
print(f"joint MAP:     {described(joint.assignment[faults])}  (p = {chance:.3f})")
print(f"marginal MAP:  {described(mb.marginal_map(model, faults).assignment)}")
chances = mb.marginals(model)
print(f"each alone:    {described([chances[v].argmax() for v in faults])}")
