import asyncio
import re
from datetime import UTC, datetime

from fakes import ENTITY_TYPES, FACTS, QUESTION, embed_text, find_entity_names, find_facts
from graphiti_core import Graphiti
from graphiti_core.cross_encoder import CrossEncoderClient
from graphiti_core.driver.neo4j_driver import Neo4jDriver
from graphiti_core.embedder import EmbedderClient
from graphiti_core.llm_client import LLMClient, LLMRuntime, LLMTransport
from graphiti_core.search.search_config import SearchMethod
from graphiti_core.search.search_filters import ComparisonOperator, DateFilter, SearchFilters
from pydantic import BaseModel
from transcript import AUTH, URI, record_result

GROUP = "science"


class Person(BaseModel):
    """A human being."""


class FakeEmbedder(EmbedderClient):
    async def create(self, input_data):
        return embed_text("".join(input_data))

    async def create_batch(self, input_data_list):
        return list(map(embed_text, input_data_list))


class FakeReranker(CrossEncoderClient):
    async def rank(self, query, passages):
        return [(passage, 1.0) for passage in sorted(passages)]


class FakeLlm(LLMClient):
    """A fake LLM that extracts the facts of the current message and reports no duplicates."""

    async def _generate_response(self, messages, response_model=None, *_, **__):
        current_message = re.search(
            r"<CURRENT.MESSAGE>(.*?)</CURRENT", messages[-1].content, re.DOTALL
        )
        text = current_message[1] if current_message else ""
        full_response = {
            "extracted_entities": [
                {"name": name, "entity_type_id": int(ENTITY_TYPES[name] == "Person")}
                for name in find_entity_names(text)
            ],
            "edges": [
                {
                    "source_entity_name": fact.source,
                    "target_entity_name": fact.target,
                    "relation_type": fact.type,
                    "fact": fact.text,
                    "valid_at": build_timestamp(FACTS.index(fact)).isoformat(),
                }
                for fact in find_facts(text)
            ],
            "entity_resolutions": [],
            "duplicate_facts": [],
            "contradicted_facts": [],
            "summaries": [],
            "summary": "Physicists and their places",
            "description": "Physicists",
        }
        return {key: full_response.get(key) for key in response_model.model_fields}


def build_timestamp(offset):
    return datetime(1900 + offset, 1, 1, tzinfo=UTC)


async def main():
    graphiti = Graphiti(
        Neo4jDriver(URI, *AUTH),
        embedder=FakeEmbedder(),
        cross_encoder=FakeReranker(),
        llm_runtime=LLMRuntime(LLMTransport(FakeLlm(None)).model("stand-in")),
    )
    await graphiti.build_indices_and_constraints()
    await graphiti.driver.execute_query("CALL db.awaitIndexes()")
    episodes = [
        await graphiti.add_episode(
            f"episode {index}",
            fact.text,
            "a biography",
            build_timestamp(index),
            group_id=GROUP,
            entity_types={"Person": Person},
            saga="lives",
        )
        for index, fact in enumerate(FACTS)
    ]
    record_result(
        "episodes", await graphiti.retrieve_episodes(build_timestamp(3), 2, group_ids=[GROUP])
    )
    record_result(
        "facts", (await graphiti.search(QUESTION, group_ids=[GROUP])).edges, ordered=False
    )
    date_filter = DateFilter(
        date=build_timestamp(0), comparison_operator=ComparisonOperator.greater_than
    )
    filters = SearchFilters(valid_at=[[date_filter]], node_labels=["Person"])
    results = await graphiti.search(QUESTION, group_ids=[GROUP], search_filters=filters)
    record_result("later facts between people", results.edges)

    await graphiti.remove_episode(episodes[-1].episode.uuid, GROUP)
    communities, _ = await graphiti.build_communities([GROUP])
    record_result("communities", communities, ordered=False)
    center_uuid = episodes[0].nodes[0].uuid
    all_scopes, all_methods = ["edges", "nodes", "episodes", "communities"], list(SearchMethod)
    for scope, methods, reranker in (
        (all_scopes, None, "rrf"),
        (all_scopes[:2], all_methods, "cross_encoder"),
        (["edges"], None, "node_distance"),
        (["nodes"], None, "episode_mentions"),
    ):
        results = await graphiti.search(
            "Curie, physicists",
            group_ids=[GROUP],
            scope=scope,
            search_methods=methods,
            reranker=reranker,
            center_node_uuid=center_uuid if reranker == "node_distance" else None,
            bfs_origin_node_uuids=[center_uuid] if methods else None,
        )
        record_result(
            reranker,
            [item for scope_name in scope for item in getattr(results, scope_name)],
            ordered=False,
        )
    await graphiti.close()


asyncio.run(main())
