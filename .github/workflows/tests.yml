name: Tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
      - run: .ci/run

  # What depends on the system: paths, locks, renames, encodings, the Hub's cache and saved files.
  platforms:
    strategy:
      fail-fast: false
      matrix:
        os: [windows-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.12"
      - run: python -m pip install --editable ".[dev]"
      - run: ceta demo
      - run: >-
          python -m pytest -n 2 tests/test_cli.py tests/test_files.py tests/test_packaging.py
          tests/test_pretrained.py tests/test_released.py tests/test_resuming.py
          tests/test_reviewer.py tests/test_saving.py tests/test_shards.py
          tests/test_text_commands.py tests/test_windows.py

  # Colab's notebook packages come first, and installing ours must leave them as they are.
  colab:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.13"
      - run: python -m pip install -r tests/colab.txt
      - run: python -m pip install --editable . pytest
      - run: test -z "$(python -m pip freeze | grep -vixFf - tests/colab.txt)"
      - run: python -m pytest tests/test_widgets.py tests/test_reviewer.py
