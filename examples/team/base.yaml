# yaml-language-server: $schema=../../schema/crawlplan.schema.json
# What all of a team's crawls share. Each plan in sites/ extends it, and a file in stages/ says where the sites are.
# In this folder:
#
#   crawlplan validate base.yaml sites/*.yaml
#   crawlplan test sites/*.yaml --var-file stages/production.yaml
#   crawlplan run sites/docs.yaml --var-file stages/staging.yaml
#   crawlplan diff HEAD:./sites/docs.yaml sites/docs.yaml
version: 1

vars:
  site: docs # each plan sets its own
  stage: local
  scheme: http
  hosts: {docs: "127.0.0.1:8001", blog: "127.0.0.1:8002", shop: "127.0.0.1:8003"}
  private: [127.0.0.0/8]
  delay: 0s
  robots: obey

agent:
  name: teambot
  contact: https://example.org/bot

http:
  allow_private: ${{ vars.private }}
  hosts:
    ${{ vars.hosts[vars.site] }}:
      delay: ${{ vars.delay }}
      robots: ${{ vars.robots }}

recrawl:
  interval: 7d

urls:
  normalizers:
    - uses: basic
    - uses: tracking
  filters:
    - uses: regex
      with: {file: rules/never.txt} # relative to this file, whichever plan is run
    - uses: traps
  tests:
    - {url: "https://example.org/?utm_source=mail", expect: accept, becomes: "https://example.org/"}
    - {url: "https://example.org/admin/users", expect: reject}

pages:
  rules:
    - remove: [.feedback]
      fields:
        heading: h1

steps:
  - uses: inject
    with:
      urls: ["${{ vars.scheme }}://${{ vars.hosts[vars.site] }}/"]
  - uses: crawl
    with: {max_pages: 100000}
  - uses: assert
    with:
      that: steps.crawl.errors * 9 <= steps.crawl.pages + steps.crawl.notmodified
      message: More than a tenth of the pages failed.
  - uses: index
