# Every night, turns each open issue with the label `loope` into a pull request, on four machines.
# An issue that has had its run is not paid for again. One that a stranger wrote is not worked on:
# its shard fails until you have run it yourself, or taken the label off. See docs/issues.md.
#
# Copy it to .github/workflows/. It needs the variable LOOPE_REPOSITORY (the git URL of Loope's
# source), the secrets ANTHROPIC_API_KEY and CODEX_API_KEY, your checks in loope.toml, and the
# repository's setting "Allow GitHub Actions to create and approve pull requests".
# Agents and checks can use this job's token, so protect your default branch.
#
# For a file of tasks, write `tasks.jsonl` for `--issues loope`, and drop the schedule: each new
# clone runs a file's tasks again.
name: Loope batch

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  contents: write
  issues: read
  pull-requests: write

# A batch cannot see what another one is still working on.
concurrency: loope-batch

jobs:
  shard:
    runs-on: ubuntu-latest
    timeout-minutes: 360
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0

      - name: Install Loope and the agents
        env:
          LOOPE_REPOSITORY: ${{ vars.LOOPE_REPOSITORY }}
        run: |
          cargo install --locked --git "$LOOPE_REPOSITORY" loope-cli
          npm install --global @anthropic-ai/claude-code @openai/codex

      # The caps hold for each shard. The time cap leaves room to finish and push.
      - name: Run this shard
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          CODEX_API_KEY: ${{ secrets.CODEX_API_KEY }}
          # Your other workflows do not start by themselves on a request that this token opens.
          # If they should, use a GitHub App's token here and for the checkout.
          GH_TOKEN: ${{ github.token }}
          SHARD: ${{ matrix.shard }}/${{ strategy.job-total }}
        run: |
          loope batch --issues loope --pr --shard "$SHARD" --jobs 2 \
            --max-cost 25 --max-time 5h

      - name: Show the report
        if: always()
        run: cat .loope/batches/*.md >>"$GITHUB_STEP_SUMMARY"

      # This job's token may not push a change to .github/workflows/, and any push can fail.
      # To get the branches from the artifact: git fetch results.bundle 'refs/heads/*:refs/heads/*'
      - name: Pack the results
        if: always()
        run: |
          mkdir "$RUNNER_TEMP/results"
          cp .loope/batches/*.md "$RUNNER_TEMP/results/" || echo "There is no report."
          if [ -n "$(git for-each-ref --no-merged HEAD refs/heads/)" ]; then
            git bundle create "$RUNNER_TEMP/results/results.bundle" --branches --not HEAD
          fi

      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: loope-shard-${{ matrix.shard }}
          path: ${{ runner.temp }}/results/
