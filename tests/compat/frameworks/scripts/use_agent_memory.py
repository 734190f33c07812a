import asyncio

from fakes import (
    DIMENSIONS,
    ENTITY_TYPES,
    FACTS,
    QUESTION,
    embed_text,
    find_entity_names,
    find_facts,
)
from neo4j_agent_memory import MemoryClient, MemorySettings
from neo4j_agent_memory.embeddings.base import BaseEmbedder
from neo4j_agent_memory.extraction.base import ExtractedEntity, ExtractedRelation, ExtractionResult
from transcript import AUTH, URI, record_result


class FakeEmbedder(BaseEmbedder):
    dimensions = DIMENSIONS

    async def embed(self, text):
        return embed_text(text)


class FakeExtractor:
    async def extract(self, text, **_):
        return ExtractionResult(
            entities=[
                ExtractedEntity(name=name, type=ENTITY_TYPES[name].upper())
                for name in find_entity_names(text)
            ],
            relations=[
                ExtractedRelation(source=source, relation_type="RELATED_TO", target=target)
                for source, _, target, _ in find_facts(text)
            ],
        )


async def use_messages(memory):
    for fact in FACTS[:3]:
        await memory.add_message("chat", "user", fact.text)
    batch = [{"role": "assistant", "content": fact.text} for fact in FACTS[3:]]
    await memory.add_messages_batch("chat", batch, extract_entities=True)
    await memory.add_message("forgotten", "user", "Hello.")
    await memory.clear_session("forgotten")
    record_result("conversation", await memory.get_conversation("chat"))
    record_result("messages", await memory.search_messages(QUESTION, threshold=0.6))
    record_result("sessions", await memory.list_sessions())


async def use_knowledge(memory):
    async def add(name, type, **details):
        entity, _ = await memory.add_entity(name, type, **details)
        return entity

    warsaw = await add("Warsaw", "LOCATION", coordinates=(52.23, 21.01))
    await add("Krakow", "LOCATION", coordinates=(50.06, 19.94))
    maria = await add("Maria Sklodowska", "PERSON", aliases=["Manya"])
    await memory.add_relationship(maria, warsaw, "BORN_IN")
    await memory.add_preference("science", "Likes physics")
    await memory.add_fact("Radium", "found in", "1898")
    marie = await memory.get_entity_by_name("Marie Curie")
    record_result("merged", await memory.merge_duplicate_entities(maria.id, marie.id))
    record_result("entities", await memory.search_entities("Warsaw"))
    record_result("related", await memory.get_related_entities(marie), ordered=False)
    record_result("provenance", await memory.get_entity_provenance(marie.id), ordered=False)
    record_result("preferences", await memory.search_preferences("physics"))
    record_result("facts", await memory.search_facts("radium found"))
    record_result("near", await memory.search_locations_near(52, 21, radius_km=300))
    record_result("in a box", await memory.search_locations_in_bounding_box(49, 19, 51, 21))


async def use_reasoning(memory):
    trace = await memory.start_trace("chat", QUESTION)
    for thought in ("Search for physics", "Read the answer"):
        step = await memory.add_step(trace.id, thought=thought, action="search")
        await memory.record_tool_call(step.id, "search", {"for": thought}, result=1, duration_ms=5)
    await memory.complete_trace(trace.id, outcome="Sorbonne", success=True)
    record_result("trace", await memory.get_trace_with_steps(trace.id))
    record_result("similar traces", await memory.get_similar_traces(QUESTION))
    record_result("tools", await memory.get_tool_stats())


async def main():
    settings = MemorySettings(
        backend="bolt",
        neo4j={"uri": URI, "username": AUTH[0], "password": AUTH[1]},
        embedding={"dimensions": DIMENSIONS},
    )
    async with MemoryClient(settings, embedder=FakeEmbedder(), extractor=FakeExtractor()) as client:
        await client.query.cypher("CALL db.awaitIndexes()")
        await use_messages(client.short_term)
        await use_knowledge(client.long_term)
        await use_reasoning(client.reasoning)
        record_result("context", await client.get_context(QUESTION, session_id="chat"))
        record_result("totals", await client.get_stats())
        # The library's entity export stops at the first relationship, on any server.
        exported = await client.get_graph(memory_types=["short_term", "reasoning"])
        record_result("export", exported, ordered=False)

        # Each append locks the conversation, then reads its last message.
        appends = (client.short_term.add_message("crowd", "user", "Me too.") for _ in range(8))
        await client.short_term.add_message("crowd", "user", "Me first.")
        await asyncio.gather(*appends)


asyncio.run(main())
