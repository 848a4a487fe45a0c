"""Certificates, and the checker for them. Nothing here imports a solver or a kernel.

To audit the checker, read `checker` (the verdict), `steps` (the rules) and `problem` (the arithmetic).
"""

from mapbench.certificates.certificate import Certificate
from mapbench.certificates.checker import Verification, verify

__all__ = ["Certificate", "Verification", "verify"]
