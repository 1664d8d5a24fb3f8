# Runs tasks.jsonl on four machines, and pushes each result to a branch under loope/.
#
# Copy it to .github/workflows/. It needs the variable LOOPE_REPOSITORY (the git URL of Loope's
# source), the secrets ANTHROPIC_API_KEY and CODEX_API_KEY, and your checks in loope.toml.
# Agents and checks can use this job's token, so protect your default branch.
name: Loope batch

on: workflow_dispatch

permissions:
  contents: write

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
          SHARD: ${{ matrix.shard }}/${{ strategy.job-total }}
        run: |
          loope batch tasks.jsonl --shard "$SHARD" --jobs 2 --push origin \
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
