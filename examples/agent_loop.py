"""An agent loop: read the schema, generate a query, diagnose failures and answer the question.

    BOLTPROXY_AUTH=neo4j/PASSWORD python examples/agent_loop.py [bolt://127.0.0.1:7687]

It adds three nodes to the graph. `generate_scripted_query` is a stub for a language model that
makes the most common mistakes. Replace it with a call to your model.
"""

import os
import sys

import neo4j
from neo4j.exceptions import ClientError

CREATE_SAMPLE_GRAPH = """
MERGE (book:Book {title: 'Frankenstein'})
MERGE (other:Book {title: 'The Last Man'})
MERGE (author:Author {name: 'Mary Shelley'})
MERGE (author)-[:WROTE]->(book)
MERGE (author)-[:WROTE]->(other)
"""
QUESTION = "Who wrote Frankenstein, and how many books have they written?"
MAX_ATTEMPTS = 3


def generate_scripted_query(question, schema, feedback):
    if feedback:
        return feedback["fixed_query"]
    return (
        "MATCH (a:Author)-[:WROTE]->(:Book {title: 'frankenstein'}) "
        "RETURN a.name AS author, size((a)<-[:WROTE]-()) AS books"
    )


def answer_question(session, question, generate_query):
    schema = session.run("CALL og.schema_for($q, 2000) YIELD text", q=question).single()["text"]
    print(f"Schema:\n{schema}")
    feedback = None
    for _ in range(MAX_ATTEMPTS):
        query = generate_query(question, schema, feedback)
        print(f"Query: {query}")
        try:
            if rows := session.execute_read(lambda tx, query=query: tx.run(query).data()):
                return rows
            feedback = session.run("CALL og.diagnose_empty($q)", q=query).single().data()
            print(f"No rows: {feedback['cause']['message']}")
        except ClientError:
            feedback = session.run("CALL og.explain_error($q)", q=query).single().data()
            print(f"Failed: {feedback['code']}")
    return []


def main(uri="bolt://127.0.0.1:7687"):
    auth = tuple(os.environ["BOLTPROXY_AUTH"].split("/", 1))
    with (
        neo4j.GraphDatabase.driver(uri, auth=auth, telemetry_disabled=True) as driver,
        driver.session() as session,
    ):
        session.run(CREATE_SAMPLE_GRAPH).consume()
        print(f"Answer: {answer_question(session, QUESTION, generate_scripted_query)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
