name: Wheels

on:
  workflow_call:
    inputs:
      folder:
        type: string
        required: true
  workflow_dispatch:
    inputs:
      folder:
        description: The package to build
        type: choice
        options: [cuda_bindings_13, cuda_bindings_12, cuda_core]

permissions:
  contents: read

jobs:
  wheels:
    name: ${{ inputs.folder }} on ${{ matrix.runner }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 180
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, windows-2025]
    # No compiler cache: what is handed out is compiled afresh.
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: python bootstrap.py -s wheels -- "$FOLDER"
        shell: bash
        env:
          FOLDER: ${{ inputs.folder }}
      - uses: actions/upload-artifact@v4
        with:
          name: release-${{ matrix.runner }}
          path: dist/release
          if-no-files-found: error
