# yaml-language-server: $schema=../../../schema/crawlplan.schema.json
# The manual: one more filter, and a Markdown copy.
extends: ../base.yaml
workspace: ../.crawlplan/${{ vars.stage }}/docs

vars:
  site: docs

urls:
  filters:
    - uses: regex
      with:
        rules: ['-/v\d+/', '+.'] # older versions
  tests:
    - {url: "https://docs.example.org/v1/install", expect: reject}

steps:
  - uses: export
    with:
      format: markdown
      to: ../out/${{ vars.stage }}/docs
