# yaml-language-server: $schema=../schema/crawlplan.schema.json
# Crawl many sites side by side, each into a crawl of its own, and search them as one.
#
#   crawlplan run examples/many-sites.yaml
version: 1

vars:
  sites:
    - {name: docs, url: "https://docs.example.org/"}
    - {name: blog, url: "https://blog.example.org/", depth: 2}
  delay: 1s
  private: [] # the sites' address ranges, if they are not public

agent:
  name: examplebot
  contact: https://example.org/bot

steps:
  - id: sites
    foreach: ${{ vars.sites }}
    uses: ./one-site.yaml
    with:
      url: ${{ item.url }}
      depth: ${{ item.depth ?? 5 }}
      delay: ${{ vars.delay }}
      private: ${{ vars.private }}
    crawl: ${{ item.name }}
    timeout: 2h
    retry: {max: 1, delay: 1m}
    continue_on_error: true # one site does not hold back the others
  - uses: assert
    with:
      that: steps.sites.failed * 2 < len(vars.sites)
      message: Half of the sites failed.
  - uses: mergedb
    with: &all
      from: ${{ map(vars.sites, .name) }}
  - uses: mergesegs
    with: *all
  - uses: dat
  - uses: index
