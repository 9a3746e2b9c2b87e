# Copy this to .github/workflows/ in the repository that holds your results, and set that repository's
# variable BQ_ASSETS_SOURCE to a git URL of bq-assets, such as git+https://HOST/PATH.git@COMMIT.
name: Benchmark quality

on:
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  score:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    env:
      BQ_ASSETS_SOURCE: ${{ vars.BQ_ASSETS_SOURCE }}
      # A folder of results, or a data directory, whose settings then apply.
      RESULTS: results
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - name: Install bq-assets
        run: pip install "${BQ_ASSETS_SOURCE:?Set this repository variable to a git URL of bq-assets.}"
      - name: Fail if a benchmark needs a fix, or a file is rejected
        run: bq-assets score "$RESULTS" --fail-on fix --format markdown >> "$GITHUB_STEP_SUMMARY"
