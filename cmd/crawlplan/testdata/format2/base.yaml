# Frozen: the base of every-key.yaml.
version: 1
agent: {name: examplebot}
recrawl: {confirm: 2d}
