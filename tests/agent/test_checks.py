import pytest

from boltproxy.agent.explain import explain_query
from boltproxy.agent.notifications import build_notifications
from boltproxy.cypher.parser import parse_statement

# Each query marks its error and the fix as «wrong¦right».
SCHEMA_ERROR_CASES = {
    "UNKNOWN_LABEL": {
        "misspelt": "MATCH (a:«Autor¦Author») RETURN a",
        "plural-in-lower-case": "MATCH (b:«books¦Book») RETURN b",
        "implied-by-the-type": "MATCH (:Author)-[:WROTE]->(n:«Novel¦Book») RETURN n",
        "in-where": "MATCH (n) WHERE n:«Bok¦Book» RETURN n",
        "in-a-write": "MATCH (b:«Bok¦Book») DETACH DELETE b",
    },
    "UNKNOWN_RELATIONSHIP_TYPE": {
        "camel-case": "MATCH (p)-[:«basedIn¦BASED_IN»]->(c) RETURN c",
        "passive-voice": "MATCH (b:Book)«-[:WRITTEN_BY]->¦<-[:WROTE]-»(a:Author) RETURN a",
        "implied-by-the-ends": "MATCH (p:Publisher)-[:«SITS_AT¦BASED_IN»]->(c:City) RETURN c",
    },
    "WRONG_DIRECTION": {
        "rightward": "MATCH (b:Book)«-[:WROTE]->¦<-[:WROTE]-»(a:Author) RETURN a",
        "untyped": "MATCH (c:City)«-->¦<--»(p:Publisher) RETURN p",
        "one-end-known": "MATCH (b:Book) WHERE (b)«-[:WROTE]->¦<-[:WROTE]-»() RETURN b",
        "through-an-alias": "MATCH (b:Book) WITH b AS x MATCH (x)«-->¦<--»(a) RETURN a",
        "through-a-list": "MATCH (b:Book) WITH collect(b) AS l UNWIND l AS x "
        "MATCH (x)«-->¦<--»(a) RETURN a",
        "end-inferred": "MATCH (:Author)-[:WROTE]->(x)«-[:REVIEWED]->¦<-[:REVIEWED]-»(r) RETURN r",
        "in-a-union": "MATCH (b:Book) CALL { WITH b MATCH (b)«-->¦<--»(x) RETURN x "
        "UNION RETURN 1 AS x } RETURN x",
    },
    "WRONG_ENDPOINT": {
        "hop-left-out": "MATCH (b:Book)«¦<-[:PUBLISHED]-(:Publisher)»-[:BASED_IN]->(c:City) "
        "RETURN b.title",
        "wrong-type": "MATCH (p:Publisher)-[:«WROTE¦PUBLISHED»]->(b:Book) RETURN p.companyName",
    },
    "UNKNOWN_PROPERTY": {
        "misspelt": "MATCH (b:Book) RETURN b.«titel¦title»",
        "part-of-the-name": "MATCH (p:Publisher) RETURN p.«name¦companyName»",
        "another-caption": "MATCH (a:Author)-->(b:Book) RETURN b.«name¦title»",
        "on-a-neighbour": "MATCH (a:Author)-[:WROTE]->(b) WHERE «a¦b».year > 1 RETURN a",
        "on-an-unnamed-type": "MATCH ()-[«¦r»:REVIEWED]->(b:Book) RETURN «b¦r».stars",
        "in-the-wrong-map": "MATCH ()-[:REVIEWED«¦ {stars: 4}»]->(b:Book« {stars: 4}¦») RETURN b",
        "in-a-map-projection": "MATCH (b:Book) RETURN b {.«yaer¦year»}",
    },
    "TYPE_MISMATCH": {
        "number-as-text": "MATCH (b:Book {year: «'1818'¦1818»}) RETURN b",
        "date-as-text": "MATCH (a) WHERE a.born > «'1790-01-01'¦date('1790-01-01')» RETURN a",
        "date-as-year": "MATCH (a:Author) WHERE a.born«¦.year» < 1790 RETURN a",
        "text-as-number": "MATCH (r:Reader) WHERE «r.card¦toFloat(r.card)» > 9 RETURN r",
        "list-in-a-map": "MATCH (b:Book {tags: «'x'¦['x']»}) RETURN b",
        "list-as-item": "MATCH (b:Book) WHERE «b.tags = 'x'¦'x' IN b.tags» RETURN b",
    },
}

VALID_QUERIES = {
    "label-shared-with-another": "MATCH (r:Reader)-[:WROTE]->(b) RETURN r.born",
    "rare-pattern": "MATCH (:Reader)<-[:ADMIRES]-(a) RETURN a",
    "undirected": "MATCH (b:Book)-[:WROTE]-(a:Author) RETURN a",
    "variable-length": "MATCH (b:Book)-[:WROTE*0..1]->(c:Book) RETURN c",
    "group-that-may-not-repeat": "MATCH (b:Book) ((x:City)-->(y:Book)){0,1} RETURN b",
    "one-alternative-fits": "MATCH (a:Author)-[:WROTE|PUBLISHED]->(b:Book) RETURN b",
    "negated-label": "MATCH (n:!Book)-[:WROTE]->(b) RETURN n.name",
    "name-reused-after-with": "MATCH (n:Book) WITH 1 AS x MATCH (n)-[:WROTE]->() RETURN n.name",
    "name-reused-in-a-subquery": "MATCH (n:Book) CALL { MATCH (n)-->(m) RETURN m } RETURN m",
    "name-reused-in-a-comprehension": "MATCH (n:Book) RETURN [n IN [{z: 1}] | n.z]",
    "optional-match-narrows-nothing": "MATCH (n) OPTIONAL MATCH (n)-[:WROTE]->() RETURN n.title",
    "exists-narrows-nothing": "MATCH (n) WHERE NOT EXISTS { (n:City) } RETURN n.title",
    "key-of-a-map": "WITH {z: 1} AS m RETURN m.z",
    "part-of-a-date": "MATCH (a:Author) WHERE a.born.year = 1797 RETURN a",
    "float-against-integer": "MATCH (b:Book) WHERE b.year > 1.5 RETURN b",
    "created-names": "CREATE (:New {k: 1})-[:TO]->(:New) WITH 1 AS x MATCH (n:New)-[:TO]->() "
    "RETURN n.k",
    "created-arrow": "MATCH (a:Author), (b:Book) CREATE (b)-[:WROTE]->(a) WITH a "
    "MATCH (a)<-[:WROTE]-(c) RETURN c",
    "label-that-is-set": "MATCH (b:Book) SET b:Author WITH b MATCH (b:Author) RETURN b.name",
    "keys-from-a-parameter": "MATCH (b:Book) SET b += $more RETURN b.anything",
}


@pytest.mark.parametrize(
    ("code", "marked_query"),
    [
        pytest.param(code, marked_query, id=f"{code}-{name}")
        for code, cases in SCHEMA_ERROR_CASES.items()
        for name, marked_query in cases.items()
    ],
)
def test_reports_and_fixes_schema_error(catalog, split_marked_query, code, marked_query):
    invalid_query, expected_query = split_marked_query(marked_query)
    payload = explain_query(invalid_query, {}, {}, "neo4j", catalog)
    assert (payload["ok"], payload["code"], payload["fixed_query"]) == (False, code, expected_query)


@pytest.mark.parametrize("query", VALID_QUERIES.values(), ids=VALID_QUERIES)
def test_satisfiable_query_has_no_diagnostics(catalog, query):
    assert explain_query(query, {}, {}, "neo4j", catalog)["problems"] == []


@pytest.mark.parametrize(
    "query",
    [
        pytest.param("MATCH (a:Author)-[:ADMIRES]->(b:Book) RETURN b", id="either-may-be-wrong"),
        pytest.param("MATCH (c:City)-[:WROTEN]->(b) RETURN b", id="alike-but-joins-others"),
        pytest.param("MATCH (b:Book) RETURN b.pages", id="nothing-like-it"),
    ],
)
def test_ambiguous_error_has_no_fix(catalog, query):
    payload = explain_query(query, {}, {}, "neo4j", catalog)
    assert (payload["ok"], payload["fixed_query"]) == (False, None)


def test_unknown_property_message_names_owning_type(catalog):
    payload = explain_query("MATCH (b:Book) RETURN b.stars", {}, {}, "neo4j", catalog)
    assert "It exists on [:REVIEWED]." in payload["message"]


def test_type_check_uses_parameter_value(catalog):
    query = "MATCH (b:Book) WHERE b.year = $year RETURN b"
    assert explain_query(query, {"year": "1818"}, {}, "neo4j", catalog)["code"] == "TYPE_MISMATCH"
    assert explain_query(query, {"year": 1818}, {}, "neo4j", catalog)["ok"]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("MATCH (a)\nMATCH (b:Bok) RETURN b", [("UnknownLabelWarning", "01N50", (19, 2, 10))]),
        ("MATCH ()-[:X]->() RETURN 1", [("UnknownRelationshipTypeWarning", "01N51", (11, 1, 12))]),
        ("MATCH (b) RETURN b.zzz", [("UnknownPropertyKeyWarning", "01N52", (19, 1, 20))]),
        ("MATCH (b:Book)-->() RETURN b", [("WrongDirectionWarning", "01000", (14, 1, 15))]),
        ("MATCH (a), (b) RETURN a", [("CartesianProduct", "03N90", (0, 1, 1))]),
        ("MATCH (a), (b), (a)--(b) RETURN a", []),
    ],
)
def test_notifications_have_code_and_position(catalog, query, expected):
    notifications = build_notifications(query, parse_statement(query), catalog)
    assert [
        (notification.code.rpartition(".")[2], notification.gql_status, notification.position)
        for notification in notifications
    ] == expected
