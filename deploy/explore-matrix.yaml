# A nightly search on eight machines. Copy it to .github/workflows/ in a project that simrun init has set up.
name: explore

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  explore:
    runs-on: ubuntu-latest
    timeout-minutes: 120
    strategy:
      fail-fast: false # one shard's failure must not hide another's
      matrix:
        shard: [1, 2, 3, 4, 5, 6, 7, 8]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - run: go install github.com/reconsim/reconsim/cmd/simrun@latest
      - name: Explore
        env:
          SHARD: ${{ matrix.shard }}/${{ strategy.job-total }}
        # All shards share a seed, and each night has a new one.
        run: simrun explore --shard "$SHARD" --seed "$GITHUB_RUN_NUMBER" --runs 50000 --out failures
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: failures-${{ matrix.shard }}
          path: failures
          if-no-files-found: ignore

  combine:
    needs: explore
    if: ${{ failure() }}
    runs-on: ubuntu-latest
    steps:
      - uses: actions/download-artifact@v4
        with:
          pattern: failures-*
          path: shards
      - name: Combine by copying
        run: |
          mkdir -p shards failures
          find shards -type f -print0 | sort -z | xargs -0 -r -n 1 cp -t failures
      - uses: actions/upload-artifact@v4
        with:
          name: failures
          path: failures
          if-no-files-found: ignore
