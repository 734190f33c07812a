// The smoke test for the JavaScript driver. The same function runs in Node.js and in a web page.

async function runSmokeTest(neo4j, print, user, password, uris) {
  const { int, types } = neo4j;
  const dateFields = [2024, 7, 1].map((n) => int(n));
  const timeFields = [12, 30, 15, 123456789].map((n) => int(n));
  const VALUES = [
    ["null", null],
    ["true", true],
    ["-9223372036854775808", neo4j.Integer.MIN_VALUE],
    ["0.1", 0.1],
    ["1 / 0.0", Infinity],
    ["'né 🙂'", "né 🙂"],
    ["$value", Int8Array.of(0, -1)],
    ["[1, 'a']", [int(1), "a"]],
    ["{k: [true]}", { k: [true] }],
    ["date('1969-07-20')", new types.Date(int(1969), int(7), int(20))],
    ["localtime('12:30:15.123456789')", new types.LocalTime(...timeFields)],
    ["time('12:30:15.123456789+02:00')", new types.Time(...timeFields, int(7200))],
    ["localdatetime('2024-07-01T12:30:15.123456789')", new types.LocalDateTime(...dateFields, ...timeFields)],
    [
      "datetime('2024-07-01T12:30:15.123456789+02:00')",
      new types.DateTime(...dateFields, ...timeFields, int(7200)),
    ],
    [
      "datetime('2024-07-01T12:30:15.123456789[Europe/Paris]')",
      new types.DateTime(...dateFields, ...timeFields, int(7200), "Europe/Paris"),
    ],
    ["duration('P14M3DT4.000000005S')", new types.Duration(int(14), int(3), int(4), int(5))],
    ["point({x: 1, y: 2})", new types.Point(int(7203), 1, 2)],
    ["point({longitude: 1, latitude: 2, height: 3})", new types.Point(int(4979), 1, 2, 3)],
  ];

  const createDriver = (uri, loginPassword = password) =>
    neo4j.driver(uri, neo4j.auth.basic(user, loginPassword), { telemetryDisabled: true });
  const fetchValue = async (runner, query) => (await runner.run(query)).records[0].get(0);
  const driver = createDriver(uris[0]);
  const session = driver.session({ fetchSize: 100 });

  async function checkValues() {
    const formatValue = (value) => `${value} ${JSON.stringify(value)}`;
    for (const [literal, value] of VALUES) {
      const query = `WITH ${literal} AS actual RETURN actual, coalesce(actual = $value, $value IS NULL)`;
      const [returned, isEqualOnServer] = (await session.run(query, { value })).records[0];
      const isEqual = isEqualOnServer && formatValue(returned) === formatValue(value);
      print(`value ${literal}: ${isEqual ? "ok" : `${isEqualOnServer} ${formatValue(returned)}`}`);
    }
  }

  async function checkPath() {
    const query =
      "CREATE p = (:Person {name: 'Ann'})<-[:KNOWS {since: 2020}]-(:Person {name: 'Bob'}) RETURN p";
    const [{ start, relationship: knows, end }] = (await fetchValue(session, query)).segments;
    const source = [start, end].find((node) => node.elementId === knows.startNodeElementId);
    print(
      `path: ${start.labels} ${start.properties.name} ${knows.type} ${knows.properties.since}` +
        ` from ${source.properties.name}`,
    );
  }

  async function checkDeadlockRetry() {
    let attemptCount = 0;
    let lockHolderCount = 0;
    let releaseBarrier;
    const firstLockBarrier = new Promise((resolve) => (releaseBarrier = resolve));
    const query = "MATCH (p:Person {name: $name}) SET p.visits = coalesce(p.visits, 0) + 1";
    async function runManagedTransaction(first, second) {
      const workerSession = driver.session();
      await workerSession.executeWrite(async (tx) => {
        attemptCount++;
        await tx.run(query, { name: first });
        if (++lockHolderCount === 2) releaseBarrier();
        await firstLockBarrier;
        await tx.run(query, { name: second });
      });
      await workerSession.close();
    }
    await Promise.all([runManagedTransaction("Ann", "Bob"), runManagedTransaction("Bob", "Ann")]);
    const visits = await fetchValue(session, "MATCH (p:Person) RETURN sum(p.visits)");
    print(`deadlock: ${attemptCount} attempts, ${visits} visits`);
  }

  async function checkRollback() {
    const countQuery = "MATCH (p:Person) RETURN count(p)";
    const tx = await session.beginTransaction();
    await tx.run("CREATE (:Person)");
    const uncommittedCount = await fetchValue(tx, countQuery);
    await tx.rollback();
    print(`rollback: ${uncommittedCount} inside, ${await fetchValue(session, countQuery)} after`);
  }

  async function checkStreaming() {
    let sum = int(0);
    for await (const [i] of session.run("UNWIND range(1, 10000) AS i RETURN i")) sum = sum.add(i);
    print(`streaming: ${sum}`);
  }

  async function checkNotifications() {
    for (const [name, notificationFilter] of Object.entries({
      all: undefined,
      warnings: { minimumSeverityLevel: "WARNING" },
      recognized: { disabledClassifications: ["UNRECOGNIZED"] },
    })) {
      const filteredSession = driver.session({ notificationFilter });
      const { summary } = await filteredSession.run("MATCH (a:Persn), (b:Person) RETURN a, b");
      const statuses = summary.gqlStatusObjects.map((status) => status.gqlStatus);
      print(`statuses ${name}: ${statuses.join(" ")}`);
      await filteredSession.close();
    }
  }

  await checkValues();
  await checkPath();
  await checkDeadlockRetry();
  await checkRollback();
  await checkStreaming();
  await checkNotifications();
  const [type] = await fetchValue(session, "CALL og.schema() YIELD entity_types RETURN entity_types");
  print(`og: ${type.name}`);
  await driver.close();
  for (const uri of uris) {
    const uriDriver = createDriver(uri);
    const query = "MATCH (p:Person) RETURN count(p)";
    const { records } = await uriDriver.executeQuery(query, {}, { routing: neo4j.routing.READ });
    print(`${uri}: ${records[0].get(0)}`);
    await uriDriver.close();
  }
  const unauthorizedDriver = createDriver(uris[0], "wrong");
  await unauthorizedDriver.getServerInfo().catch((error) => print(`wrong password: ${error.code}`));
  await unauthorizedDriver.close();
}

if (typeof process === "object") {
  const { NEO4J_USERNAME, NEO4J_PASSWORD } = process.env;
  runSmokeTest(require("neo4j-driver"), console.log, NEO4J_USERNAME, NEO4J_PASSWORD, process.argv.slice(2));
}
