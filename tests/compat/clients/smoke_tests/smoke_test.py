"""The smoke test for the Python driver. The arguments are the server URIs."""

import datetime
import math
import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import neo4j
import pytz
from neo4j import spatial, time

USER, PASSWORD = os.environ["NEO4J_USERNAME"], os.environ["NEO4J_PASSWORD"]
UTC_PLUS_TWO = pytz.FixedOffset(120)
SAMPLE_DATETIME = time.DateTime(2024, 7, 1, 12, 30, 15, 123456789)
VALUES = {
    "null": None,
    "true": True,
    "-9223372036854775808": -(2**63),
    "0.1": 0.1,
    "1 / 0.0": math.inf,
    "'né 🙂'": "né 🙂",
    "$value": b"\x00\xff",
    "[1, 'a']": [1, "a"],
    "{k: [true]}": {"k": [True]},
    "date('1969-07-20')": datetime.date(1969, 7, 20),
    "localtime('12:30:15.123456789')": SAMPLE_DATETIME.time(),
    "time('12:30:15.123456789+02:00')": SAMPLE_DATETIME.time().replace(tzinfo=UTC_PLUS_TWO),
    "localdatetime('2024-07-01T12:30:15.123456789')": SAMPLE_DATETIME,
    "datetime('2024-07-01T12:30:15.123456789+02:00')": SAMPLE_DATETIME.replace(tzinfo=UTC_PLUS_TWO),
    "datetime('2024-07-01T12:30:15.123456789[Europe/Paris]')": pytz.timezone(
        "Europe/Paris"
    ).localize(SAMPLE_DATETIME),
    "duration('P14M3DT4.000000005S')": time.Duration(months=14, days=3, seconds=4, nanoseconds=5),
    "point({x: 1, y: 2})": spatial.CartesianPoint((1, 2)),
    "point({longitude: 1, latitude: 2, height: 3})": spatial.WGS84Point((1, 2, 3)),
}


def create_driver(uri, password=PASSWORD):
    return neo4j.GraphDatabase.driver(uri, auth=(USER, password), telemetry_disabled=True)


def fetch_value(runner, query, **parameters):
    return runner.run(query, parameters).single(strict=True)[0]


def check_values(session):
    for literal, value in VALUES.items():
        query = f"WITH {literal} AS actual RETURN actual, coalesce(actual = $value, $value IS NULL)"
        returned, is_equal_on_server = session.run(query, value=value).single()
        print(
            f"value {literal}:",
            "ok"
            if is_equal_on_server and returned == value
            else f"{is_equal_on_server} {returned}",
        )


def check_path(session):
    query = "CREATE p = (:Person {name: 'Ann'})<-[:KNOWS {since: 2020}]-(:Person {name: 'Bob'})"
    path = fetch_value(session, f"{query} RETURN p")
    (knows,), (label,) = path.relationships, path.start_node.labels
    source = knows.start_node["name"]
    print("path:", label, path.start_node["name"], knows.type, knows["since"], "from", source)


def check_deadlock_retry(driver, session):
    first_lock_barrier = threading.Barrier(2)
    attempts = []

    def increment_visits(tx, first, second):
        attempts.append(first)
        query = "MATCH (p:Person {name: $name}) SET p.visits = coalesce(p.visits, 0) + 1"
        tx.run(query, name=first).consume()
        if attempts.count(first) == 1:
            first_lock_barrier.wait()
        tx.run(query, name=second).consume()

    def run_managed_transaction(first, second):
        with driver.session() as thread_session:
            thread_session.execute_write(increment_visits, first, second)

    with ThreadPoolExecutor() as executor:
        list(executor.map(run_managed_transaction, ("Ann", "Bob"), ("Bob", "Ann")))
    visits = fetch_value(session, "MATCH (p:Person) RETURN sum(p.visits)")
    print(f"deadlock: {len(attempts)} attempts, {visits} visits")


def check_rollback(session):
    count_query = "MATCH (p:Person) RETURN count(p)"
    with session.begin_transaction() as tx:
        tx.run("CREATE (:Person)").consume()
        uncommitted_count = fetch_value(tx, count_query)
        tx.rollback()
    print(f"rollback: {uncommitted_count} inside, {fetch_value(session, count_query)} after")


def check_streaming(session):
    print("streaming:", sum(i for (i,) in session.run("UNWIND range(1, 10000) AS i RETURN i")))


def check_notifications(driver):
    for name, settings in {
        "all": {},
        "warnings": {"notifications_min_severity": "WARNING"},
        "recognized": {"notifications_disabled_classifications": ["UNRECOGNIZED"]},
    }.items():
        with driver.session(**settings) as session:
            summary = session.run("MATCH (a:Persn), (b:Person) RETURN a, b").consume()
        print(f"statuses {name}:", *(status.gql_status for status in summary.gql_status_objects))


def main(uris):
    with create_driver(uris[0]) as driver, driver.session(fetch_size=100) as session:
        check_values(session)
        check_path(session)
        check_deadlock_retry(driver, session)
        check_rollback(session)
        check_streaming(session)
        check_notifications(driver)
        print(
            "og:",
            fetch_value(session, "CALL og.schema() YIELD entity_types RETURN entity_types")[0][
                "name"
            ],
        )
    for uri in uris:
        with create_driver(uri) as driver:
            result = driver.execute_query("MATCH (p:Person) RETURN count(p)", routing_="r")
            print(f"{uri}:", result.records[0][0])
    try:
        with create_driver(uris[0], "wrong") as driver:
            driver.verify_connectivity()
    except neo4j.exceptions.AuthError as error:
        print("wrong password:", error.code)


if __name__ == "__main__":
    main(sys.argv[1:])
