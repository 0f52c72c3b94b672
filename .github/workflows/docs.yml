name: Docs

on:
  push:
    branches: [main]
  pull_request:
    types: [opened, synchronize, reopened, closed]

permissions:
  contents: read

# Closing a pull request also stops a run that would bring its preview back.
concurrency:
  group: docs-${{ github.event.pull_request.number || 'main' }}
  cancel-in-progress: true

env:
  NUMBER: ${{ github.event.pull_request.number }}

jobs:
  build:
    if: github.event.action != 'closed'
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: ./.github/actions/setup
        with:
          cache: docs
      - run: python bootstrap.py -s docs
      - uses: actions/upload-artifact@v4
        with:
          name: site
          path: build/docs/html
          if-no-files-found: error

  publish:
    needs: build
    # A fork's pages are never served from our address. Its preview is the `site` artifact.
    if: github.event_name == 'push' || github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/checkout@v5
        with:
          ref: gh-pages
          path: build/pages
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - uses: actions/download-artifact@v5
        with:
          name: site
          path: build/site
      - run: python bootstrap.py -s pages -- build/pages --site build/site ${NUMBER:+--pull-request "$NUMBER"}
      - if: github.event_name == 'pull_request'
        run: echo "The preview is at preview/$NUMBER/ on this repository's GitHub Pages site." >> "$GITHUB_STEP_SUMMARY"

  remove-preview:
    if: github.event.action == 'closed' && github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
        with:
          ref: main
          persist-credentials: false
      - uses: actions/checkout@v5
        with:
          ref: gh-pages
          path: build/pages
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: python bootstrap.py -s pages -- build/pages --pull-request "$NUMBER"
