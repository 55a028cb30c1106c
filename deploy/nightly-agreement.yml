# Copy to .github/workflows, in a repository that holds fanseal and the sweep.
# It needs Pages set to "GitHub Actions", and a secret FANSEAL_KEY from: enqueue -keygen FILE
name: nightly-agreement

on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:
    inputs:
      fresh:
        description: Compare with no baseline, as on the first night or to accept a change
        type: boolean

concurrency: nightly-agreement

env:
  SWEEP: examples/nightly-agreement

jobs:
  agree:
    runs-on: ubuntu-latest
    permissions:
      contents: read
      actions: read
    outputs:
      page: ${{ steps.page.outcome }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - run: go install ./cmd/enqueue ./cmd/report

      - name: Run the sweep
        env:
          FANSEAL_KEY: ${{ secrets.FANSEAL_KEY }}
        # A disagreement or an unfinished batch is for the gate to judge.
        run: |
          key=$RUNNER_TEMP/harness.key
          (umask 077 && printenv FANSEAL_KEY >"$key")
          enqueue "$SWEEP/sweep.yaml" -key "$key" -bundle tonight || [[ $? == [13] ]]
          rm "$key"

      - name: Render the page
        run: report tonight -o site -publish
      - name: Write the history
        # Tonight's page is published even without one.
        continue-on-error: true
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          shopt -s nullglob
          for run in $(gh run list --workflow "$GITHUB_WORKFLOW" --branch "$GITHUB_REF_NAME" --status completed --limit 29 --json databaseId --jq '.[].databaseId'); do
            gh run download "$run" --name bundle --dir "nights/$run" || echo "Run $run left no bundle."
          done
          report -history tonight nights/*/bundle.jsonl.gz -pub tonight/harness.pub -known "$SWEEP/known.yaml" -o site/history
      - id: page
        uses: actions/upload-pages-artifact@v3
        with:
          path: site

      - name: Fetch the last green night
        if: ${{ !inputs.fresh }}
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          run=$(gh run list --workflow "$GITHUB_WORKFLOW" --branch "$GITHUB_REF_NAME" --status success --limit 1 --json databaseId --jq '.[].databaseId')
          [[ -n $run ]] || { echo "There is no baseline yet: run this workflow by hand, with fresh ticked."; exit 1; }
          gh run download "$run" --name bundle --dir baseline

      - name: Judge
        run: |
          gate=(report tonight -pub tonight/harness.pub -known "$SWEEP/known.yaml")
          [[ ! -d baseline ]] || gate+=(-baseline baseline/bundle.jsonl.gz)
          "${gate[@]}" -format markdown >>"$GITHUB_STEP_SUMMARY"

      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: bundle
          path: site/bundle.jsonl.gz

  publish:
    needs: agree
    # A red night gets its page too.
    if: ${{ !cancelled() && needs.agree.outputs.page == 'success' }}
    runs-on: ubuntu-latest
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    steps:
      - id: deploy
        uses: actions/deploy-pages@v4
