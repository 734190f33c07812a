import pytest

from boltproxy.cypher import ast
from boltproxy.cypher.parser import parse_statement

A, B = ast.Variable("a"), ast.Variable("b")
ONE = ast.Literal(1)
NODE = ast.NodePattern()
KEYWORDS = (
    "all and any as by call case collect contains count create distinct end exists from in index "
    "is key limit match next node normalize not on optional or order reduce return set shortest "
    "skip start to trim type union use when where with yield"
)


def parse_clause(text):
    return parse_statement(text).body.parts[0].clauses[0]


EQUIVALENT_QUERIES = {
    "prefix-and-semicolon": ("CYPHER 5 CYPHER runtime=slotted finish;", "FINISH"),
    "standalone-order-by": (
        "ORDER BY a OFFSET 1 LIMIT 2",
        "WITH * ORDER BY a ASCENDING SKIP 1 LIMIT 2",
    ),
    "union-distinct": ("FINISH UNION DISTINCT FINISH", "FINISH UNION FINISH"),
    "nodetach": ("NODETACH DELETE a", "DELETE a"),
    "use-graph": ("USE GRAPH (a.b) FINISH", "USE `a.b` FINISH"),
    "two-heads": ("MATCH ()<-->()", "MATCH ()-[]-()"),
    "typographic-arrow": ("MATCH ()——＞()", "MATCH ()-->()"),
    "old-alternatives": ("MATCH ()-[:R|:S]-()", "MATCH ()-[:R|S]-()"),
    "default-length": ("MATCH ()-[*]-()-[*2]-()", "MATCH ()-[*1..]-()-[*2..2]-()"),
    "default-quantifier": ("MATCH ()--+()--*()--{,2}()", "MATCH ()--{1,}()--{0,}()--{0,2}()"),
    "any-shortest": ("MATCH ANY SHORTEST PATH ()", "MATCH SHORTEST 1 ()"),
    "all-shortest": ("MATCH ALL SHORTEST ()", "MATCH SHORTEST 1 PATHS GROUPS ()"),
    "all-paths": ("MATCH ALL PATHS ()", "MATCH ()"),
    "is-label": ("MATCH (IS L) SET a IS L", "MATCH (:L) SET a:L"),
    "merge-actions": (
        "MERGE () ON MATCH SET a:L ON MATCH SET b:L",
        "MERGE () ON MATCH SET a:L, b:L",
    ),
    "path-called-index": ("CREATE index = ()", "CREATE `index` = ()"),
}


@pytest.mark.parametrize(
    ("text", "equivalent_text"), EQUIVALENT_QUERIES.values(), ids=EQUIVALENT_QUERIES
)
def test_equivalent_syntax_parses_to_equal_trees(text, equivalent_text):
    assert parse_statement(text) == parse_statement(equivalent_text)


@pytest.mark.parametrize("word", KEYWORDS.split())
def test_keywords_are_valid_identifiers(word):
    query = (
        "MATCH (@:@ {@: $@})-[@:@]->(@) WHERE @.@ = 1 SET @.@ = 1, @:@ "
        "WITH @ AS @, 1 RETURN DISTINCT @.@ AS x, @, [@] AS y"
    )
    assert parse_statement(query.replace("@", word)) == parse_statement(
        query.replace("@", f"`{word}`")
    )


EXPECTED_TREES = {
    "group": (
        "MATCH a = ANY 2 (()<--() WHERE b){1,3} ()",
        ast.Match(
            (
                ast.PathPattern(
                    (
                        ast.PathGroup(
                            ast.PathPattern(
                                (NODE, ast.RelationshipPattern(ast.Direction.LEFT), NODE)
                            ),
                            B,
                            ast.Quantifier(1, 3),
                        ),
                        NODE,
                    ),
                    A,
                    ast.Selector("ANY", 2),
                ),
            )
        ),
    ),
    "hints": (
        "OPTIONAL MATCH (WHERE b) USING TEXT INDEX SEEK a:L(k) USING JOIN ON a, b",
        ast.Match(
            (ast.PathPattern((ast.NodePattern(where=B),)),),
            optional=True,
            hints=(
                ast.Hint("INDEX", (A,), ast.Name("L"), (ast.Name("k"),)),
                ast.Hint("JOIN", (A, B)),
            ),
        ),
    ),
    "set": (
        "SET a[b] = 1, a += b, a:L:$(b)",
        ast.Set(
            (
                ast.SetProperty(ast.Subscript(A, B), ONE),
                ast.SetProperties(A, B, replace=False),
                ast.SetLabels(A, (ast.Label("L"), ast.DynamicLabel(B))),
            )
        ),
    ),
    "remove": (
        "REMOVE a.k, a:L",
        ast.Set(
            (
                ast.SetProperty(ast.Property(A, ast.Name("k")), None),
                ast.SetLabels(A, (ast.Label("L"),), remove=True),
            )
        ),
    ),
    "insert": ("INSERT ()", ast.Create((ast.PathPattern((NODE,)),), insert=True)),
    "foreach": ("FOREACH (a IN b | DETACH DELETE a)", ast.Foreach(A, B, (ast.Delete((A,), True),))),
    "load-csv": (
        r"LOAD CSV WITH HEADERS FROM a AS b FIELDTERMINATOR '\t'",
        ast.LoadCsv(A, B, headers=True, terminator="\t"),
    ),
    "bare-call": (
        "CALL db.labels YIELD *",
        ast.CallProcedure(ast.Name("db.labels"), None, None, True),
    ),
    "optional-call": (
        "OPTIONAL CALL p() YIELD k AS a WHERE b",
        ast.CallProcedure(ast.Name("p"), (), (ast.YieldItem(ast.Name("k"), A),), False, B, True),
    ),
    "batches": (
        "CALL (a) { FINISH } IN 1 CONCURRENT TRANSACTIONS "
        "REPORT STATUS AS b ON ERROR BREAK OF 1 ROW",
        ast.CallSubquery(
            ast.Query((ast.SingleQuery((ast.Finish(),)),)),
            imports=(A,),
            transactions=ast.InTransactions(ONE, "BREAK", B, concurrent=True, concurrency=ONE),
        ),
    ),
}


@pytest.mark.parametrize(("text", "expected"), EXPECTED_TREES.values(), ids=EXPECTED_TREES)
def test_parses_clause(text, expected):
    assert parse_clause(text) == expected


def test_column_names_preserve_source_text():
    items = parse_clause("RETURN (1+ 2), 1 /*c*/ + 2 , (`a b`), `a b`+1, 1 AS `c`").projection.items
    assert [item.name for item in items] == ["(1+ 2)", "1 /*c*/ + 2", "a b", "`a b`+1", "c"]


def test_parses_explain_and_profile():
    assert parse_statement("CYPHER 5 explain FINISH").explain
    assert parse_statement("PROFILE CYPHER 5 FINISH").profile
