"""Small members of every graph family, for hypothesis."""

from hypothesis import strategies as st

from mapbench.generators import generate_graph

_SHAPES = st.lists(st.integers(1, 5), min_size=1, max_size=3) | st.lists(
    st.integers(1, 3), min_size=4, max_size=5
)
PARAMETERS = {
    "path": {"n": st.integers(1, 60)},
    "cycle": {"n": st.integers(3, 60)},
    "strip": {"length": st.integers(1, 30), "width": st.integers(1, 4)},
    "grid": {"shape": _SHAPES},
    "torus": {"shape": _SHAPES},
    "geometric": {"n": st.integers(1, 120), "degree": st.floats(2, 20), "separation": st.floats(0.01, 0.75)},
    "sierpinski": {"level": st.integers(0, 4)},
    "laakso": {"level": st.integers(0, 3)},
    "doubling": {"n": st.integers(1, 300), "dimension": st.floats(1, 6)},
    "expander": {"n": st.integers(5, 40).map(lambda half: 2 * half), "degree": st.integers(3, 5)},
}


def parameters_of(family):
    return st.fixed_dictionaries(PARAMETERS[family])


@st.composite
def family_graphs(draw, families=tuple(PARAMETERS)):
    family = draw(st.sampled_from(families))
    return generate_graph(family, seed=draw(st.integers(0, 2**32)), **draw(parameters_of(family)))
