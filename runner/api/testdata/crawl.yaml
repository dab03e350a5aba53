version: 1
vars: {site: "http://127.0.0.1/"}
agent: {name: examplebot}
http: {delay: 0s, allow_private: [127.0.0.0/8]}
urls:
  filters:
    - uses: regex
      with: {rules: ['+^http://127\.0\.0\.1']}
pages:
  rules:
    - fields:
        price: {css: .price, type: number}
steps:
  - uses: inject
    with: {urls: ["${{ vars.site }}"]}
  - uses: crawl
  - uses: index
