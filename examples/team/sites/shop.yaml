# yaml-language-server: $schema=../../../schema/crawlplan.schema.json
# The shop: a field of its own beside the base's, and a price list.
extends: ../base.yaml
workspace: ../.crawlplan/${{ vars.stage }}/shop

vars:
  site: shop

pages:
  rules:
    - where: url contains "/item/"
      fields:
        price: {css: .price, type: number, required: true}
  tests:
    - file: samples/kettle.html
      url: https://shop.example.org/item/kettle
      fields: {heading: Kettle, price: 24.5}
      lacks: [Was this helpful]

steps:
  - uses: export
    with:
      format: csv
      where: url contains "/item/"
      columns: [fields.heading, fields.price]
      to: ../out/${{ vars.stage }}/prices.csv
