name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        python: ["3.11", "3.12", "3.13"]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
          cache: pip
          cache-dependency-path: constraints.txt
      - run: make test

  other-systems:
    runs-on: ${{ matrix.system }}
    strategy:
      fail-fast: false
      matrix:
        system: [windows-latest, macos-latest]
        python: ["3.11", "3.13"]
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
          cache: pip
          cache-dependency-path: constraints.txt
      - run: python -m pip install -c constraints.txt ".[test]"
      - run: rewp demo --trials 20 --speed 20 --port 0
      # The rest of the suite uses Linux's resource limits, namespaces and signals.
      - run: >
          pytest -n 2 tests/common tests/engine tests/decoders tests/learning tests/calibration tests/streams/files
          tests/service/sessions/test_live.py tests/service/sessions/test_loop.py tests/service/sessions/test_sessions.py

  image:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - run: docker compose -f docker/compose.yaml up --build --wait
      - run: docker compose -f docker/compose.yaml exec -T rewp rewp demo --trials 20 --speed 20 --port 0
      - run: docker compose -f docker/compose.yaml down
