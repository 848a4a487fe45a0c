from mapbench.solvers.auto import opening


def deny_elimination(monkeypatch, budget):
    """Small models then take the path of large ones."""
    cheap_order = opening.cheap_order
    monkeypatch.setattr(opening, "cheap_order", lambda run, _: cheap_order(run, budget))
