// Crawls a site with Crawlee, and keeps each page's DOM and text: node crawlee.cjs URL BROWSER
const { PlaywrightCrawler } = require('@crawlee/playwright');

const [url, executablePath] = process.argv.slice(2);
// The same flags keep both crawlers' browsers from the rest of the network.
const args = [
  '--disable-quic', '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1',
  '--webrtc-ip-handling-policy=disable_non_proxied_udp', '--force-webrtc-ip-handling-policy=disable_non_proxied_udp',
];

const crawler = new PlaywrightCrawler({
  minConcurrency: 2,
  maxConcurrency: 2,
  launchContext: { launchOptions: { executablePath, args } },
  async requestHandler({ page, request, enqueueLinks, pushData }) {
    await page.waitForSelector('#app h1');
    await pushData({ url: request.url, html: await page.content(), text: await page.innerText('body') });
    await enqueueLinks();
  },
});
crawler.run([url]).then((counts) => console.log(`${counts.requestsFinished} pages`));
