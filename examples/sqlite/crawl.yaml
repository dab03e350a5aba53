# Keeps the table pages in pages.db in step with a site, deletions included. In this folder, every night:
#   crawlplan run --var site=https://your.site/
version: 1
vars:
  site: https://example.org/
  delay: 1s
  private: []
agent:
  name: examplebot
  contact: https://example.org/bot
http:
  delay: ${{ vars.delay }}
  allow_private: ${{ vars.private }}
recrawl:
  interval: 0s # every page is asked for again in every run
pages:
  rules:
    - fields: {heading: h1}
steps:
  - uses: inject
    with:
      urls: ["${{ vars.site }}"]
  - uses: crawl
    with: {max_pages: 10000}
  - id: load
    uses: exec
    timeout: 1h
    with:
      run: [python3, load.py, pages.db]
      # The cursor remembers what the table was given. To fill a new database, give it another name.
      pages: {changes: sqlite, columns: [url, title, content, fields]}
      outputs: {loaded: 0, deleted: 0}
