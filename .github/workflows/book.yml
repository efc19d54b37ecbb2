name: book

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  validate:
    runs-on: ubuntu-latest
    timeout-minutes: 40
    env:
      XDG_CACHE_HOME: ${{ github.workspace }}/.download_cache
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
      - name: Keep the packages and data sets between runs
        uses: actions/cache@v6
        with:
          path: .download_cache
          key: downloads-${{ hashFiles('constraints.txt', 'src/rbmrec/data/download.py') }}
      - name: Validate the package and the notebooks
        run: make test
      - name: Build the book
        run: make book
      - uses: actions/upload-pages-artifact@v5
        with:
          path: _build/html

  # In the repository's settings, choose "GitHub Actions" as the source of Pages.
  publish:
    if: github.ref == 'refs/heads/main' && github.event_name != 'pull_request'
    needs: validate
    runs-on: ubuntu-latest
    concurrency: pages
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deployment.outputs.page_url }}
    steps:
      - id: deployment
        uses: actions/deploy-pages@v5
