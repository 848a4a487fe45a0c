"""Train a chain CRF with the structured perceptron. Each step decodes all its sequences in one batch."""

import numpy as np

import mapbench as mb

LENGTH, TAGS, FEATURES = 20, 5, 8
rng = np.random.default_rng(0)
prototypes = rng.normal(size=(TAGS, FEATURES))


def sequences(count: int) -> tuple[np.ndarray, np.ndarray]:
    """A tag mostly stays, and sometimes moves on to the next. Its features are its prototype, with noise."""
    tags = (rng.integers(TAGS, size=(count, 1)) + (rng.random((count, LENGTH)) < 0.2).cumsum(axis=1)) % TAGS
    return prototypes[tags] + 2 * rng.normal(size=(count, LENGTH, FEATURES)), tags


def decoded(features: np.ndarray, emission: np.ndarray, transition: np.ndarray) -> np.ndarray:
    chain = mb.Model.from_grid(np.zeros((LENGTH, TAGS)), transition)
    return mb.solve_batch(chain, unary=features @ emission).assignments


def counts(features: np.ndarray, tags: np.ndarray) -> np.ndarray:
    """The energy's gradient: the rows of the emission costs, and then those of the transition costs."""
    taken = np.eye(TAGS)[tags]
    pairs = np.einsum("bia,bic->ac", taken[:, :-1], taken[:, 1:])
    return np.vstack([np.einsum("bif,bia->fa", features, taken), pairs])


costs, total = np.zeros((2, FEATURES + TAGS, TAGS))
for _ in range(200):
    features, truth = sequences(32)
    costs += counts(features, decoded(features, *np.split(costs, [FEATURES]))) - counts(features, truth)
    total += costs

features, truth = sequences(2000)
emission, transition = np.split(total, [FEATURES])
print(f"each position alone: {np.mean((features @ emission).argmin(axis=2) == truth):.0%} right")
print(f"the whole chain:     {np.mean(decoded(features, emission, transition) == truth):.0%} right")
