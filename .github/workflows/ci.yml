name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  ci:
    runs-on: ubuntu-latest
    # Debian, since Ubuntu's chromium package is only a pointer to a snap.
    container:
      image: python:3.11-bookworm
      options: --init # Some tests wait for an orphaned process to be reaped.
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      # The checkout belongs to another user than the container's, and a test lists it with git.
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: .ci/run
