// Log in to Neo4j Browser, run a query, and print the rendered result as JSON.

const withPage = require("./chromium");

const [pageUrl, boltUri, query, screenshotPath] = process.argv.slice(2);

withPage([pageUrl, boltUri], async (page) => {
  await page.addInitScript(() => {
    const settings = { allowCrashReports: false, allowUserStats: false, initCmd: "" };
    localStorage.setItem("neo4j.settings", JSON.stringify(settings));
  });
  await page.setViewportSize({ width: 1500, height: 1000 });
  await page.goto(`${pageUrl}?connectURL=${encodeURIComponent(boltUri)}`);
  const findElement = (name) => page.getByTestId(name).first();
  try {
    await findElement("username").fill(process.env.NEO4J_USERNAME);
    await findElement("password").fill(process.env.NEO4J_PASSWORD);
    await findElement("connect").click();
    await page.getByText("You are connected as user").waitFor();

    await findElement("activeEditor").click();
    await page.keyboard.insertText(query);
    await findElement("editor-Run").click();
    await page.locator("svg .relationship").first().waitFor({ state: "attached" });
    await findElement("navigationDBMS").click();
    // Wait for the node count and the relationship count.
    await page.getByTestId("sidebarMetaItem").getByText(/^\*\([1-9]/).nth(1).waitFor();
    const rendered = {
      nodes: await page.locator("svg .node").count(),
      relationships: await page.locator("svg .relationship").count(),
      sidebar: await page.getByTestId("sidebarMetaItem").allTextContents(),
      user: await findElement("user-details-username").textContent(),
    };
    console.log(JSON.stringify(rendered));
  } finally {
    await page.screenshot({ path: screenshotPath });
  }
});
