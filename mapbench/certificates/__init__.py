"""Certificates, and the checker for them. Nothing here imports a solver or a kernel.

To audit the checker, read `units` (the arithmetic), `problem`, `steps` and the rules that it calls, and
`checker` (the verdict).
"""

from mapbench.certificates.certificate import Certificate
from mapbench.certificates.checker import Verification, verify

__all__ = ["Certificate", "Verification", "verify"]
