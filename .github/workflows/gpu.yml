name: GPU

# Never `pull_request`: a fork's code must not run on our machine. A branch of this repository runs on its push.
on:
  push:
    branches-ignore: [gh-pages]
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: gpu-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    name: CUDA ${{ matrix.major }}
    # Without a runner, the job would wait in the queue for a day.
    if: vars.GPU_RUNNER == 'true'
    runs-on: [self-hosted, linux, gpu]
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        major: ["12", "13"]
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      # GPU tests skip themselves where there is no GPU, so a broken runner must fail here.
      - run: nvidia-smi
      - run: python bootstrap.py -s "test-$MAJOR"
        env:
          MAJOR: ${{ matrix.major }}

  beside-nvidia:
    name: ${{ matrix.task }}
    if: vars.GPU_RUNNER == 'true' && (github.ref == 'refs/heads/main' || github.event_name == 'workflow_dispatch')
    runs-on: [self-hosted, linux, gpu]
    timeout-minutes: 120
    strategy:
      fail-fast: false
      max-parallel: 1
      matrix:
        task: [clients, bench]
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: nvidia-smi
      - run: python bootstrap.py -s "$TASK"
        env:
          TASK: ${{ matrix.task }}
