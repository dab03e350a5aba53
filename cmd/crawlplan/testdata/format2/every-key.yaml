# Frozen: every key, setting and output that came with format 2. Each release must accept it as it is.
version: 1
extends: base.yaml
http:
  hosts:
    wiki.example.org:
      login: {url: https://wiki.example.org/login, form: {user: bot, password: "${{ secrets.PASSWORD }}"}, logged_in: a.logout}
      cookies: ${{ secrets.COOKIES }}
      logout: /bye$
      robots: ignore
urls:
  normalizers: [{uses: basic, with: {merge_slashes: true}}]
render: {when: 'path startsWith "/app/" && host + url != ""', wait_for: h1, scroll: 2, click: [button.more], tabs: 3, timeout: 1m, browser: chromium}
assets:
  from: domain
  store: true
  filters: [{uses: regex, with: {rules: ['-\.gif$', '+.']}}]
pages:
  rules:
    - where: url + host + title + content_type + language != ""
      content: main
      remove: [.share]
      fields:
        name: h1
        price: {css: .price, attr: content, match: '(\d+)', type: number, decimal: ",", required: true}
        tags: {xpath: //a, all: true, type: url}
        posted: {meta: date, type: date, layout: DD/MM/YYYY}
        sold: {schema: Product.offers.availability, type: bool}
        reviews: {css: .review, all: true, fields: {text: p}}
    - {where: title == "Print", skip: true}
  plugins:
    - run: [./words]
      with: {a: 1}
      env: {MODE: quick}
      sha256: e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855
      where: language == "en"
      timeout: 5s
      processes: 2
  tests:
    - {file: base.yaml, url: "https://example.org/", content_type: text/plain, fields: {name: null}, contains: [a], lacks: [b]}
    - {file: base.yaml, url: "https://example.org/print", skip: true}
steps:
  - {uses: inject, with: {urls: [https://example.org/]}}
  - uses: crawl
    with: {max_depth: 3, where: code == "", per_host: 10, max_pages: 100, time_limit: 1h, threads: 8, retries: 1}
    render: {tabs: 1}
  - {uses: extract, pages: {rules: [{content: all}]}}
  - uses: audit
    with: {to: report.md, external: true, threads: 8, retries: 1, fail_on: [broken_link, broken_anchor, broken_asset, redirect_chain, duplicate_title, missing_title, orphan]}
  - {uses: export, with: {format: chunks, to: out, chunk_size: 500, where: 'fields.price < 9 && title + content_type + language != ""', max_delete: 5%}}
  - {id: table, uses: export, with: {format: csv, to: out.csv, columns: [url, content, markdown, fields.price]}}
  - {id: archive, uses: export, with: {format: wacz, to: site.wacz}}
  - uses: exec
    with:
      run: [./load]
      env: {DSN: "${{ secrets.DSN }}"}
      sha256: e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855
      files: [base.yaml]
      pages: {format: jsonl, columns: [url, fields], where: depth < 2, changes: warehouse, skip_noindex: true, max_delete: 5%}
      outputs: {loaded: 0}
  - {id: embed, uses: exec, with: {run: [./embed], pages: {format: chunks, chunk_size: 500}}}
  - uses: assert
    with:
      that: >-
        steps.crawl.pages + steps.crawl.errors + steps.crawl.bytes + steps.crawl.success + steps.crawl.notmodified + steps.crawl.retry
        + steps.crawl.held + steps.crawl.gone + steps.crawl.redir_temp + steps.crawl.redir_perm + steps.crawl.denied + steps.crawl.left
        + steps.crawl.rendered + steps.crawl.assets + steps.crawl.assets_notmodified + steps.crawl.assets_gone + steps.crawl.assets_failed
        + steps.crawl.assets_held + steps.crawl.assets_dropped + steps.crawl.assets_left + steps.crawl.added
        + steps.extract.pages + steps.extract.missing + steps.extract.empty + steps.export.chunks + steps.archive.assets + steps.exec.loaded
        + steps.audit.broken_link + steps.audit.broken_anchor + steps.audit.broken_asset + steps.audit.redirect_chain + steps.audit.orphan
        + steps.audit.duplicate_title + steps.audit.missing_title + steps.audit.checked + steps.audit.unchecked + steps.audit.pages > 0
        && steps.crawl.complete
