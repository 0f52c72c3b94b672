name: Set up
description: Install Python and ccache on a hosted Linux runner, and restore the compiler cache
inputs:
  python:
    description: The version of Python
    default: "3.13"
  cache:
    description: Tells apart the caches of jobs that compile different things on one Python
    required: true
runs:
  using: composite
  steps:
    - uses: actions/setup-python@v6
      with:
        python-version: ${{ inputs.python }}
    - run: sudo apt-get update && sudo apt-get install --yes ccache && ccache --max-size 200M
      shell: bash
    - uses: actions/cache@v4
      with:
        path: ~/.cache/ccache
        key: ccache-${{ runner.arch }}-${{ inputs.python }}-${{ inputs.cache }}-${{ github.sha }}
        restore-keys: ccache-${{ runner.arch }}-${{ inputs.python }}-${{ inputs.cache }}-
