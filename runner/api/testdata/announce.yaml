version: 1
steps:
  - uses: announce
    with: {channel: nwes}
