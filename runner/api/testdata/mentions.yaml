extends: crawl.yaml
version: 1
steps:
  - uses: mentions
    with: {word: litre}
