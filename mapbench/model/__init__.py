"""What a problem is: `Model`, and the checks that its arrays pass."""

from mapbench.model.model import Model
from mapbench.model.objective import Objective

__all__ = ["Model", "Objective"]
