name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    container:
      image: debian:12  # .ci/run installs Debian's packages, and Ubuntu's Chromium is a snap
      options: --init --shm-size 1g
    steps:
      # Without git, the checkout would be no repository, and the install checks clone it.
      - run: apt-get update -qq && apt-get install -y -qq --no-install-recommends ca-certificates git
      - run: git config --system safe.directory '*'
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: .ci/run
      - uses: actions/upload-artifact@v4
        with:
          name: coverage
          path: htmlcov
