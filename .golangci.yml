version: "2"
run:
  timeout: 15m
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errname
    - errorlint
    - exhaustive
    - gocognit
    - gocritic
    - intrange
    - misspell
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  settings:
    depguard:
      # Each rule names all of fanseal that its folders may import, from the bottom layer up.
      rules:
        record:
          list-mode: lax
          files: ["!$test", "${base-path}/record/**", "${base-path}/sweep/plan/**"]
          deny: &upward
            - {pkg: github.com/fanseal/fanseal/, desc: "imports point down; see the layers in docs/architecture.md"}
          allow:
            - github.com/fanseal/fanseal/record
        internal:
          list-mode: lax
          files: ["!$test", "${base-path}/internal/**", "!${base-path}/internal/serving/**", "!${base-path}/internal/testkit/**"]
          deny: *upward
          allow:
            - github.com/fanseal/fanseal/record
            - github.com/fanseal/fanseal/sweep/plan
            - github.com/fanseal/fanseal/internal
        grade:
          list-mode: lax
          files: ["!$test", "${base-path}/grade/**"]
          deny: *upward
          allow:
            - github.com/fanseal/fanseal/record
            - github.com/fanseal/fanseal/sweep/plan
            - github.com/fanseal/fanseal/internal
        sweep:
          list-mode: lax
          files: ["!$test", "${base-path}/sweep/**"]
          deny: *upward
          allow:
            - github.com/fanseal/fanseal/record
            - github.com/fanseal/fanseal/sweep
            - github.com/fanseal/fanseal/internal
        providers:
          list-mode: lax
          files: ["!$test", "${base-path}/providers/**", "${base-path}/internal/serving/**"]
          deny: *upward
          allow:
            - github.com/fanseal/fanseal/record
            - github.com/fanseal/fanseal/internal
            - github.com/fanseal/fanseal/providers
        bundle:
          list-mode: lax
          files: ["!$test", "${base-path}/bundle/**"]
          deny: *upward
          allow:
            - github.com/fanseal/fanseal/record
            - github.com/fanseal/fanseal/sweep/plan
            - github.com/fanseal/fanseal/internal
            - github.com/fanseal/fanseal/grade
            - github.com/fanseal/fanseal/bundle
        scoreboard:
          list-mode: lax
          files: ["!$test", "${base-path}/scoreboard/**"]
          deny: *upward
          allow:
            - github.com/fanseal/fanseal/record
            - github.com/fanseal/fanseal/sweep/plan
            - github.com/fanseal/fanseal/internal
            - github.com/fanseal/fanseal/grade
            - github.com/fanseal/fanseal/bundle$
            - github.com/fanseal/fanseal/scoreboard
        pool:
          list-mode: lax
          files: ["!$test", "${base-path}/pool/**", "${base-path}/live/**"]
          deny: *upward
          allow:
            - github.com/fanseal/fanseal/record
            - github.com/fanseal/fanseal/sweep/plan
            - github.com/fanseal/fanseal/internal
            - github.com/fanseal/fanseal/grade
            - github.com/fanseal/fanseal/bundle$
            - github.com/fanseal/fanseal/providers$
            - github.com/fanseal/fanseal/pool
        scoreboard-parts:
          list-mode: lax
          files: ["!$test", "${base-path}/scoreboard/internal/**"]
          deny:
            - {pkg: github.com/fanseal/fanseal/scoreboard/internal/export, desc: &apart "the page, the exports and the terminal view share only analysis"}
            - {pkg: github.com/fanseal/fanseal/scoreboard/internal/page, desc: *apart}
            - {pkg: github.com/fanseal/fanseal/scoreboard/internal/terminal, desc: *apart}
        testkit:
          list-mode: lax
          files: ["!$test", "!${base-path}/internal/testkit/**"]
          deny:
            - {pkg: github.com/fanseal/fanseal/internal/testkit, desc: only tests use the test rigs}
    errcheck:
      # A message that cannot be printed has nowhere else to go.
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    exhaustive:
      default-signifies-exhaustive: true
    gocognit:
      min-complexity: 35
    nolintlint:
      require-explanation: true
      require-specific: true
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
