import asyncio
import json

import neo4j
from fakes import CANDIDATE_COUNT, DIMENSIONS, ENTITY_TYPES, FACTS, QUESTION, embed_text, find_facts
from neo4j_graphrag import indexes, retrievers
from neo4j_graphrag.components.schema import SchemaFromExistingGraphExtractor
from neo4j_graphrag.embeddings import Embedder
from neo4j_graphrag.exceptions import Neo4jGraphRagError
from neo4j_graphrag.experimental.pipeline.kg_builder import SimpleKGPipeline
from neo4j_graphrag.llm import LLMInterface, LLMResponse
from neo4j_graphrag.message_history import Neo4jMessageHistory
from neo4j_graphrag.schema import get_structured_schema
from transcript import AUTH, URI, record_result, record_schema


class WordEmbedder(Embedder):
    def embed_query(self, text):
        return embed_text(text)


class FakeLlm(LLMInterface):
    def __init__(self, respond):
        super().__init__("stand-in")
        self._respond = respond

    def invoke(self, input, *_, **__):
        return LLMResponse(content=self._respond(input))

    async def ainvoke(self, input, *_, **__):
        return self.invoke(input)


def extract_graph(prompt):
    [(source, type, target, _)] = find_facts(prompt)
    nodes = [
        {"id": name, "label": ENTITY_TYPES[name], "properties": {"name": name}}
        for name in (source, target)
    ]
    relationship = {"type": type, "start_node_id": source, "end_node_id": target, "properties": {}}
    return json.dumps({"nodes": nodes, "relationships": [relationship]})


async def ingest_facts(driver):
    pipeline = SimpleKGPipeline(
        FakeLlm(extract_graph),
        driver,
        WordEmbedder(),
        schema="FREE",
        from_file=False,
        on_error="RAISE",
    )
    for fact in FACTS:
        record_result(
            f"resolved after {fact.text}", (await pipeline.run_async(text=fact.text)).result
        )
    record_schema("schema", get_structured_schema(driver, is_enhanced=True))
    record_result(
        "graph schema", await SchemaFromExistingGraphExtractor(driver).run(), ordered=False
    )


def run_retrievers(driver):
    indexes.create_vector_index(driver, "vectors", "Chunk", "embedding", DIMENSIONS, "cosine")
    indexes.create_fulltext_index(driver, "words", "Chunk", ["text"])
    driver.execute_query("CALL db.awaitIndexes()")
    retrieval_query = """MATCH (node)<-[:FROM_CHUNK]-(entity)
        RETURN node.text AS node, score, entity.name AS name ORDER BY score DESC, name"""
    vector = retrievers.VectorRetriever(driver, "vectors", WordEmbedder(), ["text"])
    hybrid = retrievers.HybridRetriever(driver, "vectors", "words", WordEmbedder(), ["text"])
    vector_cypher = retrievers.VectorCypherRetriever(
        driver, "vectors", retrieval_query, WordEmbedder()
    )
    hybrid_cypher = retrievers.HybridCypherRetriever(
        driver, "vectors", "words", retrieval_query, WordEmbedder()
    )
    searches = {
        "vector": (vector, {}),
        "filtered": (vector, {"filters": {"text": {"$like": "Paris"}}}),
        "hybrid": (hybrid, {}),
        "weighted": (hybrid, {"ranker": "linear", "alpha": 0.3}),
        "vector and walk": (vector_cypher, {}),
        "hybrid and walk": (hybrid_cypher, {}),
    }
    for step, (retriever, options) in searches.items():
        results = retriever.get_search_results(
            query_text=QUESTION, top_k=2, effective_search_ratio=CANDIDATE_COUNT, **options
        )
        record_result(step, [record.data("node", "score", "name") for record in results.records])
    record_result("bad search text", get_error_name(hybrid, "physics ("))

    def build_text2cypher_retriever(query):
        return retrievers.Text2CypherRetriever(driver, FakeLlm(lambda _: query))

    people_retriever = build_text2cypher_retriever("MATCH (p:Person) RETURN p.name ORDER BY p.name")
    record_result("text to Cypher", people_retriever.search(query_text=QUESTION))
    record_result(
        "a write",
        get_error_name(build_text2cypher_retriever("MATCH (n) DETACH DELETE n"), QUESTION),
    )
    record_result(
        "bad Cypher", get_error_name(build_text2cypher_retriever("MATCH (n RETURN n"), QUESTION)
    )


def get_error_name(retriever, text):
    try:
        retriever.search(query_text=text)
    except Neo4jGraphRagError as error:
        return type(error).__name__


def use_message_history(driver):
    history = Neo4jMessageHistory("chat", driver, window=3)
    history.add_messages([{"role": "user", "content": fact.text} for fact in FACTS])
    record_result("history", history.messages)


with neo4j.GraphDatabase.driver(URI, auth=AUTH, telemetry_disabled=True) as driver:
    asyncio.run(ingest_facts(driver))
    run_retrievers(driver)
    use_message_history(driver)
