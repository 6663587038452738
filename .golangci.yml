version: "2"
run:
  timeout: 15m
  build-tags: [interop]
  allow-parallel-runners: true
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - exhaustive
    - gocritic
    - misspell
    - nilerr
    - revive
    - unconvert
    - unparam
  settings:
    exhaustive:
      default-signifies-exhaustive: true
    depguard:
      rules:
        decisions-are-pure:
          files:
            - "**/internal/decision/fleet/**"
            - "**/internal/decision/mesh/**"
            - "**/internal/decision/plan/**"
            - "**/internal/decision/routes/**"
            - "**/internal/decision/trust/**"
            - "**/internal/decision/rollout/**"
            - "**/internal/decision/ledger/**"
            - "!$test"
          deny:
            - pkg: k8s.io/client-go
              desc: decisions take records and a clock
            - pkg: github.com/remesh-dev/remesh/k8s
              desc: decisions take records and a clock
            - pkg: net/http
              desc: decisions take records and a clock
        test-bed-is-independent:
          files: ["**/test/testbed/**"]
          deny:
            - pkg: github.com/remesh-dev/remesh/internal/decision/mesh
              desc: a mistake in shared rules would agree with itself
            - pkg: github.com/remesh-dev/remesh/internal/decision/fleet
              desc: a mistake in shared rules would agree with itself
            - pkg: github.com/remesh-dev/remesh/internal/decision/trust
              desc: a mistake in shared rules would agree with itself
  exclusions:
    presets:
      - comments
      - std-error-handling
formatters:
  enable:
    - gofmt
