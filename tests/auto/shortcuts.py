from mapbench.solvers.auto import opening, portfolio


def deny_elimination(monkeypatch, budget):
    """Small models then take the path of large ones."""
    cheap_order = opening.cheap_order
    monkeypatch.setattr(opening, "cheap_order", lambda run, _: cheap_order(run, budget))


def only_the_prover(monkeypatch):
    monkeypatch.setattr(portfolio, "TASKS", [task for task in portfolio.TASKS if task.name == "prover"])
