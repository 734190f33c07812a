import operator
from typing import Annotated, TypedDict

from fakes import CANDIDATE_COUNT, ENTITY_TYPES, FACTS, QUESTION, embed_text
from langchain_core.documents import Document
from langchain_core.embeddings import Embeddings
from langchain_core.language_models import FakeListLLM
from langchain_neo4j import (
    GraphCypherQAChain,
    Neo4jChatMessageHistory,
    Neo4jGraph,
    Neo4jSaver,
    Neo4jVector,
)
from langchain_neo4j.graphs.graph_document import GraphDocument, Node, Relationship
from langgraph.graph import START, StateGraph
from transcript import AUTH, URI, record_result, record_schema

TOP_TWO_OPTIONS = {"k": 2, "effective_search_ratio": CANDIDATE_COUNT}


class FakeEmbedder(Embeddings):
    def embed_query(self, text):
        return embed_text(text)

    def embed_documents(self, texts):
        return list(map(embed_text, texts))


def use_graph(graph):
    nodes = {
        name: Node(
            id=name, type=entity_type, properties={"letters": len(name), "words": name.split()}
        )
        for name, entity_type in ENTITY_TYPES.items()
    }
    documents = [
        GraphDocument(
            nodes=[nodes[source], nodes[target]],
            relationships=[Relationship(source=nodes[source], target=nodes[target], type=type)],
            source=Document(text, metadata={"weight": index / 2}),
        )
        for index, (source, type, target, text) in enumerate(FACTS)
    ]
    # APOC samples only the first node of each label here, so other types get no statistics.
    documents[0].relationships[0].properties = {"since": 1906}
    graph.add_graph_documents(documents, include_source=True, baseEntityLabel=True)
    graph.add_graph_documents(documents)
    graph.refresh_schema()
    record_schema("schema", graph.structured_schema)
    record_schema("enhanced schema", Neo4jGraph(enhanced_schema=True).structured_schema)

    reversed_direction_query = "MATCH (p:Person)<-[:TAUGHT_AT]-(o:Organization) RETURN p.id, o.id"
    chain = GraphCypherQAChain.from_llm(
        FakeListLLM(responses=[reversed_direction_query]),
        graph=graph,
        validate_cypher=True,
        return_direct=True,
        allow_dangerous_requests=True,
    )
    record_result("question answering", chain.invoke(QUESTION)["result"])


def use_vectors():
    texts = [fact.text for fact in FACTS]
    metadata = [{"rank": index, "about": fact.source} for index, fact in enumerate(FACTS)]
    store = Neo4jVector.from_texts(texts, FakeEmbedder(), metadata, pre_delete_collection=True)
    record_result("nearest", store.similarity_search_with_score(QUESTION, **TOP_TWO_OPTIONS))
    metadata_filter = {"$and": [{"rank": {"$between": [1, 4]}}, {"about": {"$ilike": "pierre"}}]}
    record_result("filtered", store.similarity_search_with_score(QUESTION, filter=metadata_filter))
    record_result("diverse", store.max_marginal_relevance_search(QUESTION, k=2))

    hybrid = Neo4jVector.from_existing_graph(
        FakeEmbedder(),
        "Document",
        "embedding",
        ["text"],
        index_name="documents",
        keyword_index_name="words",
        search_type="hybrid",
    )
    record_result("hybrid", hybrid.similarity_search_with_score(QUESTION, **TOP_TWO_OPTIONS))


def use_history(graph):
    history = Neo4jChatMessageHistory("chat", graph=graph, window=1)
    for fact in FACTS:
        history.add_user_message(f"Who is {fact.source}?")
        history.add_ai_message(fact.text)
    record_result("history", history.messages)
    cleared_history = Neo4jChatMessageHistory("forgotten", graph=graph)
    cleared_history.add_user_message(QUESTION)
    cleared_history.clear(delete_session_node=True)


def use_checkpoints():
    class State(TypedDict):
        messages: Annotated[list, operator.add]

    state_graph = StateGraph(State)
    state_graph.add_node("count", lambda state: {"messages": [len(state["messages"])]})
    state_graph.add_edge(START, "count")
    thread = {"configurable": {"thread_id": "kept"}}
    with Neo4jSaver.from_conn_string(URI, *AUTH) as saver:
        saver.setup()
        agent = state_graph.compile(checkpointer=saver)
        for turn in ("first", "second"):
            record_result(
                f"{turn} turn", agent.invoke({"messages": [turn]}, thread, durability="sync")
            )
        record_result(
            "checkpoints",
            [(snapshot.values, snapshot.next) for snapshot in agent.get_state_history(thread)],
        )


graph = Neo4jGraph()
use_graph(graph)
use_vectors()
use_history(graph)
use_checkpoints()
