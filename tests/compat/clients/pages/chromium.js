// Run a callback with a headless Chromium page that can connect only to the hosts of `uris`.

const { chromium } = require("playwright-core");

module.exports = async function withPage(uris, callback) {
  const hosts = uris.map((uri) => new URL(uri).host);
  const resolverRules = [...hosts.map((host) => `MAP ${host} ${host}`), "MAP * ~NOTFOUND"];
  const browser = await chromium.launch({
    executablePath: process.env.CHROMIUM,
    args: [
      "--disable-gpu",
      "--disable-quic",
      "--disable-sync",
      "--no-proxy-server",
      `--host-resolver-rules=${resolverRules.join(",")}`,
    ],
  });
  try {
    // Chromium has no option to add a certificate authority, so skip certificate verification.
    await callback(await browser.newPage({ ignoreHTTPSErrors: true }));
  } finally {
    await browser.close();
  }
};
