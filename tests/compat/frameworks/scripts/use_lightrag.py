import asyncio
import json

import numpy as np
from fakes import DIMENSIONS, ENTITY_TYPES, FACTS, QUESTION, embed_text, find_facts
from lightrag import LightRAG, QueryParam
from lightrag.utils import EmbeddingFunc, Tokenizer
from transcript import record_result


class CharacterTokenizer:
    """A fake of the model's tokenizer, which would require a download."""

    def encode(self, content):
        return list(map(ord, content))

    def decode(self, tokens):
        return "".join(map(chr, tokens))


async def embed_all(texts):
    return np.array(list(map(embed_text, texts)))


async def complete_prompt(prompt, **_):
    if not (facts := find_facts(prompt)):
        return json.dumps({"high_level_keywords": [QUESTION], "low_level_keywords": ["Curie"]})
    [(source, type, target, text)] = facts
    records = [
        ("entity", name, ENTITY_TYPES[name], f"{name} is known.") for name in (source, target)
    ]
    records.append(("relation", source, target, type, text))
    return "\n".join([*map("<|#|>".join, records), "<|COMPLETE|>"])


def summarize_subgraph(subgraph):
    """Return the nodes and edges of `subgraph` by entity name, because ids differ by server."""
    names = {node.id: node.properties["entity_id"] for node in subgraph.nodes}
    edges = [(names[edge.source], names[edge.target]) for edge in subgraph.edges]
    return {"nodes": list(names.values()), "edges": edges, "truncated": subgraph.is_truncated}


async def main():
    rag = LightRAG(
        graph_storage="Neo4JStorage",
        llm_model_func=complete_prompt,
        embedding_func=EmbeddingFunc(DIMENSIONS, embed_all),
        tokenizer=Tokenizer("characters", CharacterTokenizer()),
        entity_extract_max_gleaning=0,
    )
    await rag.initialize_storages()
    for fact in FACTS:
        await rag.ainsert(fact.text)
    await rag.acreate_entity(
        "巴黎大学理学院", {"description": "A faculty.", "entity_type": "place"}
    )
    for mode in ("local", "global", "mix"):
        result = await rag.aquery_data(QUESTION, QueryParam(mode, enable_rerank=False))
        record_result(
            mode, result["data"]["relationships"] + result["data"]["entities"], ordered=False
        )

    record_result("labels", await rag.get_graph_labels())
    record_result(
        "whole graph", summarize_subgraph(await rag.get_knowledge_graph("*")), ordered=False
    )
    record_result(
        "subgraph", summarize_subgraph(await rag.get_knowledge_graph("Sorbonne", 1)), ordered=False
    )
    storage = rag.chunk_entity_relation_graph
    record_result("popular", await storage.get_popular_labels(3))
    record_result("prefix search", await storage.search_labels("cur"), ordered=False)
    record_result("Chinese search", await storage.search_labels("大学"))

    await rag.amerge_entities(["Sorbonne"], "Paris")
    await rag.adelete_by_entity("Vienna")
    await rag.adelete_by_relation("Pierre Curie", "Marie Curie")
    await rag.finalize_storages()


asyncio.run(main())
