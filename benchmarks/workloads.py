"""The workloads and their data. Queries are written as an agent would write them."""

from collections.abc import Callable
from functools import partial
from statistics import mean, median
from typing import NamedTuple

from benchmarks.cold_queries import DATABASES, ColdQueryBenchmark, load_reads_by_database
from benchmarks.concurrent_clients import CONNECTION_COUNT, ConcurrentBenchmark
from benchmarks.graphs import CITY_COUNT, DIMENSIONS, DocumentCorpus, SocialGraph
from benchmarks.progress import log_progress
from benchmarks.results import LEAN, ServerResult
from benchmarks.workload_runner import (
    ApproximateSearchBenchmark,
    ReadBenchmark,
    StreamBenchmark,
    WriteBenchmark,
)
from tests.support import datasets

_SKEW_INDEPENDENT_TOPICS = ("point", "scans")  # they traverse no relationship


class Workload(NamedTuple):
    topic: str
    name: str
    measure: Callable  # maps a `WorkloadRunner` to each server's result
    first_run: bool = False
    aggregate: Callable = median
    unit: str = "ms"


class BenchmarkStage(NamedTuple):
    """A data set and its workloads, with reads before the writes that would affect them."""

    name: str
    loader: Callable  # prepares the data and returns a function that loads it into a server
    workloads: list[Workload]


def build_stage_groups(scale, seed, data_directory, ldbc_queries):
    """Return lists of stages, from small to large. The servers restart for each list."""
    uniform, skewed = (SocialGraph(scale, seed, skewed=is_skewed) for is_skewed in (False, True))
    documents = DocumentCorpus(scale, seed)
    uniform_workloads = [
        *generate_read_workloads(uniform, first_run=True),
        *_generate_schema_workloads(),
        *generate_write_workloads(uniform, scale),
    ]
    skewed_workloads = [
        workload
        for workload in generate_read_workloads(skewed)
        if workload.topic not in _SKEW_INDEPENDENT_TOPICS
    ]
    return [
        [
            BenchmarkStage(
                "empty", lambda: lambda server: None, list(_generate_footprint_workloads())
            ),
            *_generate_dataset_stages(seed, data_directory, ldbc_queries),
            BenchmarkStage("skewed", partial(_make_generated_loader, skewed), skewed_workloads),
        ],
        [
            BenchmarkStage(
                "documents",
                partial(_make_generated_loader, documents),
                list(_generate_search_workloads(documents, scale)),
            ),
            BenchmarkStage("uniform", partial(_make_generated_loader, uniform), uniform_workloads),
        ],
    ]


def build_warmup_stage(seed):
    """Return a stage small enough for a JVM to quickly reach its JIT compilation threshold."""
    graph = SocialGraph(0, seed, skewed=False)
    reads = [workload for workload in generate_read_workloads(graph) if workload.topic != "reach"]
    return BenchmarkStage("opening", partial(_make_generated_loader, graph), reads)


def _make_generated_loader(graph):
    statements = graph.build_statements()

    def load_into(server):
        with server.open_lean_client() as client:
            for statement in statements:
                client.run_encoded(statement)

    return load_into


def _make_dataset_loader(load, data_directory):
    def load_into(server):
        with server.open_session() as session:
            load(session, data_directory)

    return load_into


def _generate_footprint_workloads():
    def make_attribute_reader(attribute):
        return lambda runner: {
            server.name: ServerResult({LEAN: [getattr(server, attribute)]})
            for server in runner.servers
        }

    yield Workload(
        "footprint", "start to first result", make_attribute_reader("start_milliseconds")
    )
    yield Workload(
        "footprint", "idle memory (PSS)", make_attribute_reader("idle_megabytes"), unit="MB"
    )


def _generate_dataset_stages(seed, data_directory, ldbc_queries):
    def build_stage(name, workloads):
        load = getattr(datasets, f"load_{name}")
        return BenchmarkStage(name, partial(_make_dataset_loader, load, data_directory), workloads)

    if not data_directory.is_dir():
        log_progress(
            "skipping first-seen and ldbc: BOLTPROXY_TEST_DATA is not a directory of data sets"
        )
        return
    reads = load_reads_by_database(data_directory, seed)
    for index, name in enumerate(DATABASES):
        measure = ColdQueryBenchmark(
            reads[name], warmup_queries=reads[None][index :: len(DATABASES)]
        )
        yield build_stage(name, [Workload("first-seen", "text2cypher", measure)])
    if ldbc_queries is None:
        log_progress("skipping ldbc: BOLTPROXY_TEST_LDBC_QUERIES is not set")
        return
    yield build_stage(
        "ldbc",
        [_build_ldbc_workload(number, data_directory, ldbc_queries) for number in range(1, 15)],
    )


def _build_ldbc_workload(number, data_directory, query_directory):
    query = (query_directory / f"interactive-complex-{number}.cypher").read_text(encoding="utf-8")
    choices = datasets.read_ldbc_parameters(data_directory, number)
    read = ReadBenchmark(
        query,
        lambda rng: rng.choice(choices),
        ordered=number != 14,  # query 14's sort key has ties
        unordered_columns=("friendUniversities", "friendCompanies", "tagNames"),
    )
    return Workload("ldbc", f"complex read {number}", read)


def _build_person_read(graph, clauses, **options):
    query = f"MATCH (p:Person {{id: $id}}){clauses}"
    return ReadBenchmark(query, lambda rng: {"id": graph.sample_person_id(rng)}, **options)


def _build_point_read(graph):
    return _build_person_read(graph, " RETURN p.name, p.age, p.city")


def _build_one_hop_read(graph):
    return _build_person_read(graph, "-[k:KNOWS]->(f:Person) RETURN f.name, k.since")


def _build_two_hop_read(graph):
    return _build_person_read(
        graph,
        "-[:KNOWS]->(:Person)-[:KNOWS]->(f:Person) "
        "RETURN f.city AS city, count(*) AS paths ORDER BY paths DESC, city LIMIT 10",
        ordered=True,
    )


def generate_read_workloads(graph, first_run=False):
    def sample_age(rng):
        return {"age": rng.randrange(18, 60)}

    yield Workload("point", "indexed point read", _build_point_read(graph), first_run)
    yield Workload("one-hop", "one hop", _build_one_hop_read(graph))
    yield Workload("two-hops", "two-hop aggregate", _build_two_hop_read(graph), first_run)
    top_k_read = ReadBenchmark(
        "MATCH (p:Person) WHERE p.age >= $age "
        "RETURN p.name, p.score ORDER BY p.score DESC, p.name LIMIT 10",
        sample_age,
        ordered=True,
    )
    yield Workload("scans", "ORDER BY ... LIMIT", top_k_read, first_run)
    grouping_read = ReadBenchmark(
        "MATCH (p:Person) WHERE p.age >= $age "
        "RETURN p.city AS city, count(*) AS people, sum(p.score) AS total ORDER BY city",
        sample_age,
        ordered=True,
    )
    yield Workload("scans", "scan with grouping", grouping_read)
    degree_read = ReadBenchmark(
        "MATCH (p:Person)<-[:KNOWS]-() "
        "RETURN p.name AS name, count(*) AS degree ORDER BY degree DESC, name LIMIT $limit",
        lambda rng: {"limit": rng.randint(5, 20)},
        ordered=True,
    )
    yield Workload("degree", "top by degree", degree_read)
    for hops in (3, 6):
        reachability_read = _build_person_read(
            graph, f"-[:KNOWS*1..{hops}]->(f:Person) RETURN count(DISTINCT f)"
        )
        yield Workload("reach", f"reachable in {hops} hops", reachability_read)
    shortest_path_read = ReadBenchmark(
        "MATCH (a:Person {id: $a}), (b:Person {id: $b}) "
        "MATCH path = shortestPath((a)-[:KNOWS*..10]->(b)) RETURN length(path)",
        lambda rng: dict(zip("ab", rng.sample(range(graph.person_count), 2), strict=True)),
    )
    yield Workload("shortest", "shortest path", shortest_path_read)


def _generate_schema_workloads():
    properties_query = (
        "CALL apoc.meta.data() YIELD label, property, type, elementType "
        "RETURN label, property, type, elementType"
    )
    yield Workload("schema", "apoc.meta.data", ReadBenchmark(properties_query))
    counts_query = (
        "CALL apoc.meta.schema() YIELD value UNWIND keys(value) AS name "
        "RETURN name, value[name].type, value[name].count"
    )
    yield Workload("schema", "apoc.meta.schema", ReadBenchmark(counts_query))
    for name in ("db.schema.nodeTypeProperties", "db.schema.relTypeProperties", "db.labels"):
        yield Workload("schema", name, ReadBenchmark(f"CALL {name}()"))
    show_query = "SHOW CONSTRAINTS YIELD name, type, labelsOrTypes, properties"
    yield Workload("schema", "SHOW CONSTRAINTS", ReadBenchmark(show_query))


def _build_batch_write(clauses, batch_size, generate_row, verification_query, setup=()):
    def generate_parameters(rng):
        return {"rows": [generate_row(rng) for _ in range(batch_size)]}

    return WriteBenchmark(
        f"UNWIND $rows AS row {clauses}",
        generate_parameters,
        setup,
        verification_query=verification_query,
    )


def _build_unique_id_setup(label):
    return (f"CREATE CONSTRAINT FOR (n:{label}) REQUIRE n.id IS UNIQUE",)


def generate_write_workloads(graph, scale):
    batch_size = max(100, round(10_000 * min(scale, 1)))

    def generate_entity(rng):
        """Return a row whose id range is small enough that MERGE both matches and creates nodes."""
        id_ = rng.randrange(batch_size * 8)
        return {"id": id_, "name": f"Entity {id_}", "city": f"City {rng.randrange(CITY_COUNT)}"}

    def generate_relationship(rng):
        return {
            "a": graph.sample_person_id(rng),
            "b": graph.sample_person_id(rng),
            "n": rng.randrange(100),
        }

    full_stream = StreamBenchmark("MATCH (a:Person)-[:KNOWS]->(b:Person) RETURN a.id, b.id")
    yield Workload("stream", f"streaming {graph.person_count * 20:,} rows", full_stream)
    small_write = WriteBenchmark(
        "MATCH (p:Person {id: $id}) CREATE (p)-[:WROTE]->(:Note {text: $text})",
        lambda rng: {"id": graph.sample_person_id(rng), "text": f"Note {rng.random()}"},
        verification_query=(
            "MATCH (p:Person)-[:WROTE]->(n:Note) RETURN count(*), sum(p.id), max(n.text)"
        ),
        runs_per_round=40,
        warmup_runs=2000,
    )
    yield Workload("small-write", "small write", small_write)

    def build_node_check(label):
        return f"MATCH (n:{label}) RETURN count(*), sum(n.id), count(DISTINCT n.city)"

    def build_relationship_check(type_):
        return f"MATCH (a)-[r:{type_}]->(b) RETURN count(*), sum(a.id - b.id), sum(r.n)"

    create_benchmark = _build_batch_write(
        "CREATE (e:Event) SET e = row", batch_size, generate_entity, build_node_check("Event")
    )
    yield Workload("create", f"CREATE {batch_size:,} nodes", create_benchmark)
    merge = "MERGE (e:Entity {id: row.id}) SET e.name = row.name, e.city = row.city"
    merge_benchmark = _build_batch_write(
        merge,
        batch_size,
        generate_entity,
        build_node_check("Entity"),
        _build_unique_id_setup("Entity"),
    )
    yield Workload(
        "merge", f"UNWIND ... MERGE {batch_size:,} nodes", merge_benchmark, first_run=True
    )
    match_endpoints = "MATCH (a:Person {id: row.a}) MATCH (b:Person {id: row.b})"
    create_benchmark = _build_batch_write(
        f"{match_endpoints} CREATE (a)-[:MET {{n: row.n}}]->(b)",
        batch_size,
        generate_relationship,
        build_relationship_check("MET"),
    )
    yield Workload("create", f"CREATE {batch_size:,} relationships", create_benchmark)
    merge = f"{match_endpoints} MERGE (a)-[r:FOLLOWS]->(b) SET r.n = row.n"
    merge_benchmark = _build_batch_write(
        merge, batch_size, generate_relationship, build_relationship_check("FOLLOWS")
    )
    yield Workload("merge", f"MERGE {batch_size:,} relationships", merge_benchmark)
    mix = [
        (_build_point_read(graph), 45),
        (_build_one_hop_read(graph), 40),
        (_build_two_hop_read(graph), 5),
        (small_write, 10),
    ]
    yield Workload(
        "mixed", f"{CONNECTION_COUNT} clients mixed", ConcurrentBenchmark(mix), aggregate=mean
    )


def _generate_search_workloads(documents, scale):
    def sample_vector_parameters(rng):
        return {"vector": documents.sample_query_vector(rng)}

    scan = ReadBenchmark(
        "MATCH (d:Document) WITH d, vector.similarity.cosine(d.embedding, $vector) AS score "
        "ORDER BY score DESC LIMIT 10 RETURN d.id, d.text",
        sample_vector_parameters,
    )
    yield Workload("cosine", "cosine scan", scan)
    vector_search = ApproximateSearchBenchmark(
        "CALL db.index.vector.queryNodes('embeddings', 10, $vector) YIELD node, score "
        "RETURN node.id, node.text, score",
        sample_vector_parameters,
        setup=(
            "CREATE VECTOR INDEX embeddings FOR (d:Document) ON d.embedding OPTIONS {indexConfig: "
            f"{{`vector.dimensions`: {DIMENSIONS}, `vector.similarity_function`: 'cosine'}}}}",
            "CALL db.awaitIndexes(3000)",
        ),
        compute_exact_ids=lambda parameters: documents.find_nearest(parameters["vector"], 10),
    )
    yield Workload("vector", "vector top 10", vector_search)
    fulltext_search = ReadBenchmark(
        "CALL db.index.fulltext.queryNodes('texts', $words) YIELD node, score "
        "RETURN node.id, node.text ORDER BY score DESC, node.id LIMIT 10",
        lambda rng: {"words": documents.sample_keywords(rng)},
        setup=(
            "CREATE FULLTEXT INDEX texts FOR (d:Document) ON EACH [d.text]",
            "CALL db.awaitIndexes(3000)",
        ),
    )
    yield Workload("full-text", "full text top 10", fulltext_search)

    batch_size = max(20, round(500 * min(scale, 1)))

    def generate_chunk(rng):
        id_ = rng.randrange(batch_size * 8)
        return {
            "id": id_,
            "text": documents.sample_keywords(rng),
            "vector": documents.sample_query_vector(rng),
        }

    def build_chunk_check(label):
        return f"MATCH (n:{label}) RETURN count(*), sum(n.id), max(n.embedding[7])"

    set_clause = "SET c.text = row.text, c.embedding = row.vector"
    create_benchmark = _build_batch_write(
        f"CREATE (c:Memory {{id: row.id}}) {set_clause}",
        batch_size,
        generate_chunk,
        build_chunk_check("Memory"),
    )
    yield Workload("create", f"CREATE {batch_size:,} nodes with embeddings", create_benchmark)
    merge = f"MERGE (c:Chunk {{id: row.id}}) {set_clause}"
    merge_benchmark = _build_batch_write(
        merge,
        batch_size,
        generate_chunk,
        build_chunk_check("Chunk"),
        _build_unique_id_setup("Chunk"),
    )
    yield Workload("merge", f"MERGE {batch_size:,} nodes with embeddings", merge_benchmark)
