# yaml-language-server: $schema=../schema/crawlplan.schema.json
# Fail a build, with exit code 3, if a site has a broken link, anchor, image or style, or if none could be checked:
#
#   crawlplan run examples/link-check.yaml --var site=http://127.0.0.1:8000/ --var report=$PWD/links.xml
#
# crawlplan audit URL does the same with no plan. Start from this one if you need filters or a login.
version: 1

vars:
  site: http://127.0.0.1:8000/
  report: link-check.md # or .txt, .json, .csv, .xml (JUnit)
  external: false # also ask whether links to other sites answer

agent:
  name: link-check

http:
  allow_private: [127.0.0.0/8]
  hosts:
    127.0.0.1: {delay: 0s, connections: 8} # the build's own server

recrawl:
  interval: 0s # every run sees the site as it is now
  confirm: 0s # and believes it

render:
  when: auto # a browser reads the pages that scripts draw

urls:
  filters:
    - uses: traps

steps:
  - uses: inject
    with:
      urls: ["${{ vars.site }}"]
  - uses: sitemap # so that pages with no link to them are checked too
  - uses: crawl
    with:
      max_pages: 100000
  - uses: audit
    with:
      to: ${{ vars.report }}
      external: ${{ vars.external }}
  - uses: assert
    with:
      that: steps.crawl.complete
      message: The site seems to have no end, so some of its pages were not audited.
