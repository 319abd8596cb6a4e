import pytest

from dialogrank.analyses.corpus import index_chunks
from tests.helpers import chunk_of, random_rows
from tests.salience.talk import routine_calls


@pytest.fixture(scope="session")
def random_index():
    """An index of other talk than the tests analyze, so that some of their terms are new to it."""
    rows = [row | {"conversation_id": "ref-" + row["conversation_id"]} for row in random_rows(99, 60, turns=60)]
    return index_chunks([chunk_of(rows)])


@pytest.fixture(scope="session")
def index():
    return index_chunks([chunk_of(routine_calls(300))])
