import static java.util.Map.entry;
import static org.neo4j.driver.Values.value;

import java.time.*;
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.atomic.AtomicInteger;
import org.neo4j.driver.*;
import org.neo4j.driver.exceptions.AuthenticationException;

/** The smoke test for the Java driver. The arguments are the server URIs. */
public class SmokeTest {
  static final String PASSWORD = System.getenv("NEO4J_PASSWORD");
  static final ZoneOffset UTC_PLUS_TWO = ZoneOffset.ofHours(2);
  static final LocalDateTime SAMPLE_DATETIME = LocalDateTime.of(2024, 7, 1, 12, 30, 15, 123456789);
  static final List<Map.Entry<String, Object>> VALUES = List.of(
      entry("null", Values.NULL),
      entry("true", true),
      entry("-9223372036854775808", Long.MIN_VALUE),
      entry("0.1", 0.1),
      entry("1 / 0.0", Double.POSITIVE_INFINITY),
      entry("'né 🙂'", "né 🙂"),
      entry("$value", new byte[] {0, -1}),
      entry("[1, 'a']", List.of(1, "a")),
      entry("{k: [true]}", Map.of("k", List.of(true))),
      entry("date('1969-07-20')", LocalDate.of(1969, 7, 20)),
      entry("localtime('12:30:15.123456789')", SAMPLE_DATETIME.toLocalTime()),
      entry("time('12:30:15.123456789+02:00')", SAMPLE_DATETIME.toLocalTime().atOffset(UTC_PLUS_TWO)),
      entry("localdatetime('2024-07-01T12:30:15.123456789')", SAMPLE_DATETIME),
      entry("datetime('2024-07-01T12:30:15.123456789+02:00')", SAMPLE_DATETIME.atZone(UTC_PLUS_TWO)),
      entry("datetime('2024-07-01T12:30:15.123456789[Europe/Paris]')",
          SAMPLE_DATETIME.atZone(ZoneId.of("Europe/Paris"))),
      entry("duration('P14M3DT4.000000005S')", Values.isoDuration(14, 3, 4, 5)),
      entry("point({x: 1, y: 2})", Values.point(7203, 1, 2)),
      entry("point({longitude: 1, latitude: 2, height: 3})", Values.point(4979, 1, 2, 3)));

  static Driver createDriver(String uri, String password) {
    var auth = AuthTokens.basic(System.getenv("NEO4J_USERNAME"), password);
    return GraphDatabase.driver(uri, auth, Config.builder().withTelemetryDisabled(true).build());
  }

  static Value fetchValue(SimpleQueryRunner runner, String query) {
    return runner.run(query).single().get(0);
  }

  static void printLine(String format, Object... arguments) {
    System.out.println(format.formatted(arguments));
  }

  static void checkValues(Session session) {
    for (var sample : VALUES) {
      var query = "WITH %s AS actual RETURN actual, coalesce(actual = $value, $value IS NULL)";
      var row = session.run(query.formatted(sample.getKey()), Map.of("value", sample.getValue())).single();
      var isEqual = row.get(1).asBoolean() && row.get(0).equals(value(sample.getValue()));
      printLine("value %s: %s", sample.getKey(), isEqual ? "ok" : row);
    }
  }

  static void checkPath(Session session) {
    var query = "CREATE p = (:Person {name: 'Ann'})<-[:KNOWS {since: 2020}]-(:Person {name: 'Bob'})";
    var path = fetchValue(session, query + " RETURN p").asPath();
    var knows = path.relationships().iterator().next();
    var start = path.start();
    var source = knows.startNodeElementId().equals(start.elementId()) ? start : path.end();
    printLine("path: %s %s %s %s from %s", String.join(":", start.labels()), start.get("name").asString(),
        knows.type(), knows.get("since"), source.get("name").asString());
  }

  static void checkDeadlockRetry(Driver driver, Session session) throws InterruptedException {
    var attemptCount = new AtomicInteger();
    var firstLockBarrier = new Phaser(2);
    var query = "MATCH (p:Person {name: $name}) SET p.visits = coalesce(p.visits, 0) + 1";
    var threads = new ArrayList<Thread>();
    for (var names : List.of(List.of("Ann", "Bob"), List.of("Bob", "Ann"))) {
      threads.add(new Thread(() -> {
        try (var threadSession = driver.session()) {
          threadSession.executeWriteWithoutResult(tx -> {
            var attempt = attemptCount.incrementAndGet();
            tx.run(query, Map.of("name", names.get(0))).consume();
            if (attempt <= 2) firstLockBarrier.arriveAndAwaitAdvance();
            tx.run(query, Map.of("name", names.get(1))).consume();
          });
        }
      }));
    }
    threads.forEach(Thread::start);
    for (var thread : threads) thread.join();
    var visits = fetchValue(session, "MATCH (p:Person) RETURN sum(p.visits)");
    printLine("deadlock: %s attempts, %s visits", attemptCount, visits);
  }

  static void checkRollback(Session session) {
    var countQuery = "MATCH (p:Person) RETURN count(p)";
    var tx = session.beginTransaction();
    tx.run("CREATE (:Person)").consume();
    var uncommittedCount = fetchValue(tx, countQuery);
    tx.rollback();
    printLine("rollback: %s inside, %s after", uncommittedCount, fetchValue(session, countQuery));
  }

  static void checkStreaming(Session session) {
    var rows = session.run("UNWIND range(1, 10000) AS i RETURN i").stream();
    printLine("streaming: %s", rows.mapToLong(row -> row.get(0).asLong()).sum());
  }

  static void printStatuses(Driver driver, String name, SessionConfig.Builder settings) {
    try (var session = driver.session(settings.build())) {
      var summary = session.run("MATCH (a:Persn), (b:Person) RETURN a, b").consume();
      var statuses = summary.gqlStatusObjects().stream().map(status -> status.gqlStatus()).toList();
      printLine("statuses %s: %s", name, String.join(" ", statuses));
    }
  }

  static void checkNotifications(Driver driver) {
    printStatuses(driver, "all", SessionConfig.builder());
    printStatuses(driver, "warnings",
        SessionConfig.builder().withMinimumNotificationSeverity(NotificationSeverity.WARNING));
    printStatuses(driver, "recognized", SessionConfig.builder()
        .withDisabledNotificationClassifications(Set.of(NotificationClassification.UNRECOGNIZED)));
  }

  public static void main(String[] uris) throws InterruptedException {
    try (var driver = createDriver(uris[0], PASSWORD);
        var session = driver.session(SessionConfig.builder().withFetchSize(100).build())) {
      checkValues(session);
      checkPath(session);
      checkDeadlockRetry(driver, session);
      checkRollback(session);
      checkStreaming(session);
      checkNotifications(driver);
      var types = fetchValue(session, "CALL og.schema() YIELD entity_types RETURN entity_types");
      printLine("og: %s", types.get(0).get("name").asString());
    }
    for (var uri : uris) {
      try (var driver = createDriver(uri, PASSWORD)) {
        var readQuery = driver.executableQuery("MATCH (p:Person) RETURN count(p)")
            .withConfig(QueryConfig.builder().withRouting(RoutingControl.READ).build());
        printLine("%s: %s", uri, readQuery.execute().records().get(0).get(0));
      }
    }
    try (var driver = createDriver(uris[0], "wrong")) {
      driver.verifyConnectivity();
    } catch (AuthenticationException error) {
      printLine("wrong password: %s", error.code());
    }
  }
}
