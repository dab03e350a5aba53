# yaml-language-server: $schema=../schema/crawlplan.schema.json
# Merge two teams' crawls into one under this plan's URL rules, then rank and index it. Theirs are only read.
#
#   crawlplan plan examples/merge-teams.yaml --var ours=/data/a/crawls/main --var theirs=s3://bucket/b/crawls/main
version: 1

vars:
  ours: ../search-team/.crawlplan/crawls/main
  theirs: ../archive-team/.crawlplan/crawls/main

urls:
  normalizers:
    - uses: basic
    - uses: tracking
  filters:
    - uses: regex
      with:
        rules: ['-/(login|cart)\b', '+.']

steps:
  - uses: mergedb # for each URL, the newest fetch wins
    with: &inputs
      from: ["${{ vars.ours }}", "${{ vars.theirs }}"]
      normalize: true
      filter: true
  - uses: mergesegs # and so does its page
    with: *inputs
  - uses: dedup # one content under two URLs
  - uses: dat
  - uses: index
