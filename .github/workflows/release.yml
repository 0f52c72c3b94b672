name: Release

on:
  push:
    tags: ["bindings-*-v*", "core-v*", "pathfinder-v*"]

permissions:
  contents: read

jobs:
  source:
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    outputs:
      folder: ${{ steps.source.outputs.folder }}
      compiled: ${{ steps.source.outputs.compiled }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - id: source
        run: python bootstrap.py -s release-source -- "$GITHUB_REF_NAME"
      - uses: actions/upload-artifact@v4
        with:
          name: release-source
          path: dist/release
          if-no-files-found: error

  tests:
    needs: source
    uses: ./.github/workflows/tests.yml

  wheels:
    needs: source
    if: needs.source.outputs.compiled == 'true'
    uses: ./.github/workflows/wheels.yml
    with:
      folder: ${{ needs.source.outputs.folder }}

  check:
    needs: [source, tests, wheels]
    # A pure package skips `wheels`, which would otherwise skip this too.
    if: ${{ !cancelled() && needs.tests.result == 'success' && contains(fromJSON('["success", "skipped"]'), needs.wheels.result) }}
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - uses: actions/download-artifact@v5
        with:
          pattern: release-*
          merge-multiple: true
          path: dist/release
      - run: python bootstrap.py -s release-check -- "$GITHUB_REF_NAME"

  publish:
    needs: check
    if: ${{ !cancelled() && needs.check.result == 'success' }}
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - uses: actions/download-artifact@v5
        with:
          pattern: release-*
          merge-multiple: true
          path: dist/release
      - run: python bootstrap.py -s release-publish -- "$GITHUB_REF_NAME"
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
