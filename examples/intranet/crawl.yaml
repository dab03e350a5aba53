# yaml-language-server: $schema=../../schema/crawlplan.schema.json
# Crawl a handbook that scripts draw, behind a login form that they draw too. It needs Chromium. In this folder:
#
#   export HANDBOOK_PASSWORD=open-sesame-7
#   python3 server.py &
#   crawlplan run
#   crawlplan search lighthouse
version: 1

vars:
  site: http://127.0.0.1:8000

agent:
  name: examplebot

render:
  when: auto

http:
  delay: 50ms                     # the default is 1s
  allow_private: [127.0.0.0/8]    # loopback is refused unless a plan allows it
  hosts:
    127.0.0.1:
      plain_http: true            # a real site has HTTPS, and needs no such line
      login:
        url: ${{ vars.site }}/login
        form:
          user: bot
          password: ${{ secrets.HANDBOOK_PASSWORD }}
        logged_in: a.logout

steps:
  - uses: inject
    with:
      urls: ["${{ vars.site }}/"]
  - uses: crawl
  - uses: assert
    with:
      that: steps.crawl.errors == 0
  - uses: index
  - uses: export
    with:
      format: jsonl
      columns: [url, title, content]
      to: handbook.jsonl
