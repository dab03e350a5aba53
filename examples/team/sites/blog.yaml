# yaml-language-server: $schema=../../../schema/crawlplan.schema.json
# The blog: the base as it is, but checked every day.
extends: ../base.yaml
workspace: ../.crawlplan/${{ vars.stage }}/blog

vars:
  site: blog

recrawl:
  interval: 1d
