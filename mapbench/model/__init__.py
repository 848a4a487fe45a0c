"""What a problem is: `Model`, and the checks that its arrays pass."""

from mapbench.factors import Objective
from mapbench.model.model import Model

__all__ = ["Model", "Objective"]
