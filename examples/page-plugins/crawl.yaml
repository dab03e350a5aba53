# Reads RTF and old Word files through catdoc, and hides the e-mail addresses on all pages. In this folder:
#   go build -o mask_emails/mask_emails ./mask_emails
#   crawlplan test
#   crawlplan run --var site=https://your.site/
version: 1
vars:
  site: https://example.org/
  python: python3 # one that has grpcio and protobuf
  delay: 1s
  private: []
agent:
  name: examplebot
  contact: https://example.org/bot
http:
  delay: ${{ vars.delay }}
  allow_private: ${{ vars.private }}
pages:
  plugins:
    - run:
        - ${{ vars.python }}
        - word_files/word_files.py
      env: {PYTHONPATH: ../../plugins/sdk/python} # your own plugin has crawlplan_sdk.py beside it instead
    - run: [./mask_emails/mask_emails] # it comes second, so it also sees the text of those files
  tests:
    - file: samples/tides.rtf
      url: https://example.org/tides.rtf
      content_type: application/rtf
      fields: {paragraphs: 3}
      contains: [High water at the café]
      lacks: [warden@example.org]
    - file: samples/contact.html
      url: https://example.org/contact.html
      contains: [Write to hidden@example.invalid]
steps:
  - uses: inject
    with:
      urls: ["${{ vars.site }}"]
  - uses: crawl
    with: {max_pages: 1000}
  - uses: extract
  - uses: index
  # The columns text, links and meta are the page's own, so they still have the addresses and are left out.
  - uses: export
    with: {format: jsonl, to: pages.jsonl, columns: [url, title, markdown, fields]}
