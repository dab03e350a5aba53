# A GitHub Actions workflow for a repository that holds crawl.yaml. Copy it to .github/workflows/.
# Neither command runs anything that the plan names or reads a secret, so it is safe on a stranger's pull request.
name: Check the crawl plan

on: pull_request

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 2 # the pull request as merged, and the commit that it is merged into
          persist-credentials: false
      - uses: actions/setup-go@v5
        with:
          go-version: stable
          cache: false
      - name: Install crawlplan
        run: go install github.com/crawlplan/crawlplan/cmd/crawlplan@latest
      - name: Validate
        run: crawlplan validate --format github
      - name: Show what changes
        run: crawlplan diff HEAD^:crawl.yaml crawl.yaml --static --format markdown >> "$GITHUB_STEP_SUMMARY"
