# yaml-language-server: $schema=../schema/crawlplan.schema.json
# Follow links to any site, best pages first: the link ranks of each round choose the URLs of the next.
#
#   crawlplan run examples/broad-crawl.yaml --var seeds=my-seeds.txt --var rounds=20
version: 1

vars:
  seeds: broad-crawl-seeds.txt
  rounds: 10
  batch: 50000
  delay: 2s
  private: [] # address ranges that are not public, and may be crawled

agent:
  name: examplebot
  contact: https://example.org/bot

http:
  delay: ${{ vars.delay }}
  queue_by: domain # subdomains are often one server
  max_body: 2MiB
  allow_private: ${{ vars.private }}

recrawl:
  interval: 30d
  adaptive: true

urls:
  follow: any
  normalizers:
    - uses: basic
    - uses: tracking
  filters:
    - uses: regex
      with:
        rules: ['-(?i)\.(css|js|png|jpe?g|gif|svg|mp[34]|zip|gz|iso|exe)$', '+.']
    - uses: traps
  tests:
    - {url: "https://example.org/a/b/a/b/a/b/", expect: reject}

steps:
  - uses: inject
    with:
      file: ${{ vars.seeds }}
  - id: crawl
    repeat:
      max: ${{ vars.rounds }}
      until: steps.generate.urls == 0 && steps.updatedb.added == 0
    steps:
      - uses: generate
        with:
          top: ${{ vars.batch }}
          per_host: 200 # so that no host makes a round long
      - uses: fetch
        with:
          time_limit: 1h # what it cuts off is due again
      - uses: updatedb
      - uses: dat
        if: steps.fetch.pages > 0
        with: {rounds: 20, links: cross_host}
  - uses: mergesegs
  - uses: dedup
  - uses: index
