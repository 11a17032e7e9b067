from hypothesis import given
from hypothesis import strategies as st

from langchain_reach.connectors.column_names import distinct


def test_a_repeated_name_gets_a_number_that_no_column_has():
    assert distinct(["id", "ID", "id_2", "id"], str.lower) == ["id", "ID_3", "id_2", "id_4"]


@given(st.lists(st.sampled_from(["a", "A", "a_2", "A_3", "a_2_2", "b"])))
def test_every_column_keeps_a_name_of_its_own(names):
    assert len({name.lower() for name in distinct(names, str.lower)}) == len(names)


def test_the_work_grows_with_the_number_of_columns():
    folded = []
    distinct(["a"] * 1000, lambda name: folded.append(name) or name)
    assert len(folded) < 10_000
