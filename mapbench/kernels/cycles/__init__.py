"""Cycle inequalities for binary pairwise models (Barahona and Mahjoub, 1986).

A *link* is a factor, with z = 1 when its two labels differ, or a variable, with z = its label. Round
any cycle an even number of links have z = 1. So for any odd set F of a cycle's links,

    Σ_{e in F} (1 - z_e) + Σ_{e not in F} z_e >= 1.

A *term* is 2·link + 1 for a link in F, and 2·link for any other.
"""
