# Frozen: every key, setting and output of plan version 1. Each release must accept it as it is.
version: 1
vars: {sites: [a, b], text: seeds.txt}
agent: {name: examplebot, contact: https://example.org/bot}
workspace: state
keep: 3
notify: {url: https://example.org/hook, headers: {Authorization: "Bearer ${{ secrets.TOKEN }}"}}
http:
  delay: 2s
  connections: 2
  queue_by: domain
  allow_private: [10.0.0.0/8]
  timeout: 1m
  max_body: 10MiB
  max_crawl_delay: 1m
  proxy: ${{ env.PROXY ?? "http://proxy.example.org:3128" }}
  ca_file: ${{ vars.text }}
  headers: {Accept-Language: en}
  hosts:
    wiki.example.org: {delay: 0s, connections: 8, headers: {Authorization: "${{ secrets.TOKEN }}"}, plain_http: true}
recrawl: {interval: 7d, adaptive: true, min: 1h, max: 90d, give_up: never}
urls:
  follow: domain
  normalizers:
    - uses: basic
    - {run: [./normalizer], with: {a: 1}, env: {MODE: quick}, sha256: e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855}
  filters:
    - {uses: regex, with: {rules: ['-\.zip$', '+.']}}
  tests:
    - {url: "HTTPS://Example.org/", expect: accept, becomes: "https://example.org/"}
steps:
  - {uses: inject, with: {urls: [https://example.org/], file: seeds.txt, mode: update}}
  - {uses: sitemap, with: {urls: [https://example.org/sitemap.xml], retries: 1}}
  - id: crawl
    needs: [sitemap]
    if: steps.inject.urls + steps.inject.added + steps.inject.rejected + steps.sitemap.urls + steps.sitemap.added + steps.sitemap.changed + steps.sitemap.sitemaps + steps.sitemap.errors > 0
    repeat: {max: 5, until: steps.generate.urls + steps.generate.segments + steps.updatedb.added + steps.updatedb.updated + steps.updatedb.urls == 0}
    retry: {max: 2, delay: 1s}
    timeout: 2h
    continue_on_error: true
    http: {delay: 3s}
    urls: {follow: host}
    recrawl: {interval: 1d}
    steps:
      - uses: generate
        with:
          top: ${{ 100 * round }}
          per_host: 10
          max_depth: 3
          add_days: 1
          where: >-
            url + host + status + via + signature + segment + redirect + duplicate_of + outcome + reason + metadata.team != ""
            && score + depth + retries + http_status > 0 && !truncated && last_fetch < next_fetch && modified < last_attempt
      - {uses: fetch, with: {threads: 8, time_limit: 1h, parse: false, retries: 1, segments: ["20260101000000000"]}}
      - {uses: parse, with: {again: true, segments: ["20260101000000000"]}}
      - {uses: updatedb, with: {additions: true, segments: ["20260101000000000"]}}
      - uses: assert
        with:
          message: a bad round
          that: >-
            steps.fetch.pages + steps.fetch.errors + steps.fetch.bytes + steps.fetch.success + steps.fetch.notmodified + steps.fetch.retry
            + steps.fetch.gone + steps.fetch.redir_temp + steps.fetch.redir_perm + steps.fetch.denied + steps.fetch.left
            + steps.parse.pages + steps.parse.errors >= 0
  - {id: each, foreach: "${{ vars.sites }}", crawl: "${{ item }}", uses: ./included.yaml, with: {site: "${{ item }}"}}
  - {uses: mergesegs, with: {from: [a, b], segments: ["20260101000000000"], filter: true, normalize: true, slice: 1000, mixed: skip}}
  - {uses: mergedb, with: {from: [a, b], filter: true, normalize: true, replace: true}}
  - uses: invertlinks
  - {uses: dat, with: {rounds: 9, tolerance: 0, damping: 0.8, links: cross_host, outlink_limit: 50, parts: 2, continue: true, score_file: scores.txt}}
  - {uses: dedup, with: {by: near, order: [score, https, url_length, depth, fetch_time], similarity: 0.9, canonical: false}}
  - {uses: export, with: {format: markdown, to: out, where: depth < 2, changes: nightly, skip_noindex: true}}
  - {uses: index, with: {shards: 2, rank_weight: 0, rebuild: true, max_delete: 5%}}
  - id: outside
    uses: index
    with: {to: {type: opensearch, url: "https://search.example.org", index: pages, headers: {X-Team: docs}, fields: {content: body}}}
  - uses: deploy
    with:
      etcd: [etcd.example.org:2379]
      name: pages
      replicas: 3
      patience: 1m
      token: ${{ secrets.TOKEN }}
      ca_file: seeds.txt
      etcd_user: ${{ secrets.ETCD_USER }}
      etcd_ca_file: seeds.txt
      etcd_cert_file: client.pem
      etcd_key_file: client.key
  - uses: notify
    with: {url: https://example.org/hook, headers: {X-Team: docs}}
    if: >-
      steps.crawl.rounds + steps.crawl.total.fetch.pages + steps.crawl.last.fetch.pages + steps.each.total.inject.urls + steps.each.failed
      + steps.mergesegs.segments + steps.mergesegs.urls + steps.mergedb.urls + steps.invertlinks.links + steps.dat.rounds + steps.dat.delta
      + steps.dedup.duplicates + steps.export.pages + steps.export.deleted + steps.index.added + steps.index.deleted
      + steps.index.documents + steps.deploy.version > 0 && steps.dat.converged && !steps.crawl.hit_max
