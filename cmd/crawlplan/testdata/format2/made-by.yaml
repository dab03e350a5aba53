# Frozen: the plan that made this workspace, in two runs. In the second, one page had changed and one site was down.
version: 1
workspace: workspace
agent: {name: examplebot}
http: {delay: 0s, allow_private: [127.0.0.0/8]}
recrawl: {interval: 0s}
render: {when: auto}
assets: {store: true, from: host}
urls:
  filters: [{uses: regex, with: {rules: ['-\.zip$', '+^http://127\.0\.0\.1:']}}]
pages:
  rules:
    - where: url contains "/birds/"
      fields: {wingspan: {css: .wingspan, type: number}}
steps:
  - {uses: inject, with: {urls: ["http://127.0.0.1:18090/", "http://127.0.0.1:18091/1.html"]}}
  - uses: crawl
  - uses: mergesegs
  - uses: dedup
  - uses: dat
  - {uses: audit, with: {fail_on: []}}
  - {uses: index, with: {shards: 2}}
  - {uses: export, with: {to: out, changes: nightly}}
  - {id: chunks, uses: export, with: {format: chunks, to: chunks, changes: retrieval}}
