import pytest

from boltproxy.cypher import analysis
from boltproxy.cypher.parser import parse_statement
from boltproxy.cypher.signatures import Field, ProcedureMode, ProcedureSignature
from boltproxy.errors import StatusError
from boltproxy.values.types import INTEGER, LIST, MAP, STRING

_SIGNATURES = (
    ProcedureSignature("db.labels", (), (Field("label", STRING),)),
    ProcedureSignature("db.awaitIndexes", (Field("timeOutSeconds", INTEGER, 300),), ()),
    ProcedureSignature("db.createLabel", (Field("newLabel", STRING),), (), ProcedureMode.WRITE),
    ProcedureSignature("dbms.components", (), (Field("name", STRING),), ProcedureMode.DBMS),
    ProcedureSignature(
        "test.search",
        (Field("text", STRING), Field("options", MAP, {"fields": ["title"], "limit": None})),
        (Field("score", INTEGER), Field("hits", LIST)),
    ),
)


@pytest.fixture
def check_query():
    procedures = {signature.name.lower(): signature for signature in _SIGNATURES}
    return lambda query: analysis.check_statement(parse_statement(query), procedures)


@pytest.fixture
def expect_analysis_error(check_query):
    """A function that returns the error for a query, and asserts that it points at `§`."""

    def expect_error(marked_query):
        query = marked_query.replace("§", "")
        with pytest.raises(StatusError) as exception_info:
            check_query(query)
        start = exception_info.value.span.start
        assert f"{query[:start]}§{query[start:]}" == marked_query
        return exception_info.value

    return expect_error
