from mapbench.solvers.local.loc_draws import Draws


def plant(monkeypatch, fault):
    """`fault` changes the centres and radii that the solver draws."""
    draw = Draws.draw
    monkeypatch.setattr(Draws, "draw", lambda *arguments: fault(*draw(*arguments)))
