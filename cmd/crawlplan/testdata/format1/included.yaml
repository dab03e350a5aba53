version: 1
vars: {site: a}
steps:
  - {uses: inject, with: {urls: ["https://${{ vars.site }}.example.org/"]}}
