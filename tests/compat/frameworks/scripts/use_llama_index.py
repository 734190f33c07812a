from fakes import CANDIDATE_COUNT, FACTS, QUESTION, embed_text, find_facts
from llama_index.core import PropertyGraphIndex
from llama_index.core.embeddings import BaseEmbedding
from llama_index.core.indices.property_graph import (
    ImplicitPathExtractor,
    SimpleLLMPathExtractor,
    VectorContextRetriever,
)
from llama_index.core.llms import CompletionResponse, MockLLM
from llama_index.core.schema import TextNode
from llama_index.core.vector_stores import MetadataFilter, MetadataFilters, VectorStoreQuery
from llama_index.graph_stores.neo4j import Neo4jPropertyGraphStore
from transcript import AUTH, URI, record_result, record_schema


class FakeEmbedder(BaseEmbedding):
    def _get_text_embedding(self, text):
        return embed_text(text)

    def _get_query_embedding(self, query):
        return embed_text(query)

    async def _aget_query_embedding(self, query):
        return embed_text(query)


class FakeLlm(MockLLM):
    def complete(self, prompt, **_):
        lines = (f"({fact.source}, {fact.type}, {fact.target})" for fact in find_facts(prompt))
        return CompletionResponse(text="\n".join(lines))


store = Neo4jPropertyGraphStore(*AUTH, URI, enhanced_schema=True, telemetry_disabled=True)
store.structured_query("CALL db.awaitIndexes()")
PropertyGraphIndex(
    [TextNode(id_=f"fact-{index}", text=fact.text) for index, fact in enumerate(FACTS)],
    llm=FakeLlm(),
    embed_model=FakeEmbedder(),
    kg_extractors=[SimpleLLMPathExtractor(FakeLlm()), ImplicitPathExtractor()],
    property_graph_store=store,
)
record_schema("schema", store.get_schema(refresh=True))
record_result("by id", store.get(ids=["Paris", "fact-0"]), ordered=False)
record_result("triplets", store.get_triplets(entity_names=["Paris"]), ordered=False)
record_result("around", store.get_rel_map(store.get(ids=["Sorbonne"]), depth=2), ordered=False)

vector_query = VectorStoreQuery(embed_text(QUESTION), similarity_top_k=CANDIDATE_COUNT)
record_result("nearest", [column[:2] for column in store.vector_query(vector_query)])
vector_query.filters = MetadataFilters(filters=[MetadataFilter(key="name", value="Paris")])
record_result("filtered", store.vector_query(vector_query))
retriever = VectorContextRetriever(
    store, embed_model=FakeEmbedder(), similarity_top_k=CANDIDATE_COUNT
)
record_result("context", [hit.text for hit in retriever.retrieve(QUESTION)], ordered=False)

store.delete(entity_names=["Vienna"], relation_names=["Married"])
store.close()
