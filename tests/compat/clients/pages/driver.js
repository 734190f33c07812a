// Run the JavaScript smoke test in a web page, where the driver connects over WebSocket.

const withPage = require("./chromium");

const uris = process.argv.slice(2);

withPage(uris, async (page) => {
  await page.addScriptTag({ path: require.resolve("neo4j-driver/lib/browser/neo4j-web.min.js") });
  await page.addScriptTag({ path: require.resolve("../smoke_tests/smoke_test.js") });
  await page.exposeFunction("printLine", (line) => console.log(line));
  await page.evaluate(
    (args) => runSmokeTest(neo4j, printLine, ...args),
    [process.env.NEO4J_USERNAME, process.env.NEO4J_PASSWORD, uris],
  );
});
