"""Strategies for JSON data, with the characters whose JSON is longer than they are."""

from hypothesis import settings
from hypothesis import strategies as st

seeded = settings(derandomize=True, deadline=None, max_examples=120, database=None)

_awkward = st.text("ab \"\\\n\x00`'緑😀\ud800", max_size=6)
texts = st.text(max_size=8) | _awkward | st.builds(str.__mul__, _awkward, st.integers(20, 150))
numbers = st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.decimals(-1000, 1000, places=20)
json_data = st.recursive(
    st.none() | st.booleans() | numbers | texts | st.just(10**400),
    lambda inner: st.lists(inner, max_size=5) | st.dictionaries(texts, inner, max_size=5),
    max_leaves=15,
)
