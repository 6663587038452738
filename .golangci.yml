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
        # From the bottom up. A package imports only its own layer and those below it, and nothing under test/.
        layer-base:
          files: ["**/internal/base/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/remesh-dev/remesh/internal/base
          deny: &upward
            - pkg: github.com/remesh-dev/remesh/
              desc: imports point down the layers of docs/architecture.md
        layer-decision:
          files: ["**/internal/decision/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/remesh-dev/remesh/internal/base
            - github.com/remesh-dev/remesh/internal/decision
          deny: *upward
        layer-io:
          files: ["**/internal/io/**", "**/k8s/*.go", "!$test"]
          list-mode: lax
          allow:
            - github.com/remesh-dev/remesh/internal/base
            - github.com/remesh-dev/remesh/internal/decision
            - github.com/remesh-dev/remesh/internal/io
            - github.com/remesh-dev/remesh/k8s
          deny: *upward
        layer-engine:
          files: ["**/internal/engine/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/remesh-dev/remesh/internal/base
            - github.com/remesh-dev/remesh/internal/decision
            - github.com/remesh-dev/remesh/internal/io
            - github.com/remesh-dev/remesh/k8s
            - github.com/remesh-dev/remesh/internal/engine
          deny: *upward
        layer-output:
          files: ["**/internal/output/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/remesh-dev/remesh/internal/base
            - github.com/remesh-dev/remesh/internal/decision
            - github.com/remesh-dev/remesh/internal/io
            - github.com/remesh-dev/remesh/k8s
            - github.com/remesh-dev/remesh/internal/engine
            - github.com/remesh-dev/remesh/internal/output
          deny: *upward
        layer-service:
          files: ["**/function/*.go", "**/handlers/*.go", "!$test"]
          list-mode: lax
          allow:
            - github.com/remesh-dev/remesh/internal/base
            - github.com/remesh-dev/remesh/internal/decision
            - github.com/remesh-dev/remesh/internal/io
            - github.com/remesh-dev/remesh/k8s
            - github.com/remesh-dev/remesh/internal/engine
            - github.com/remesh-dev/remesh/internal/output
            - github.com/remesh-dev/remesh/function
            - github.com/remesh-dev/remesh/handlers
          deny: *upward
        layer-entry:
          files: ["**/internal/entry/**", "**/cmd/remesh/*.go", "!$test"]
          list-mode: lax
          allow:
            - github.com/remesh-dev/remesh/internal
            - github.com/remesh-dev/remesh/k8s
            - github.com/remesh-dev/remesh/function
            - github.com/remesh-dev/remesh/handlers
          deny: *upward
        decisions-are-pure:
          files: ["**/internal/decision/**", "!$test"]
          deny:
            - pkg: k8s.io/client-go
              desc: decisions take records and a clock
            - pkg: net/http
              desc: decisions take records and a clock
        engine-has-one-way-to-the-cluster:
          files: ["**/internal/engine/**", "!**/pass/kubernetes.go", "!$test"]
          deny:
            - pkg: github.com/remesh-dev/remesh/k8s
              desc: use the engine's interfaces, so that its tests need no cluster
            - pkg: k8s.io/client-go
              desc: use the engine's interfaces, so that its tests need no cluster
        events-go-through-function:
          files: ["**/internal/entry/**", "**/handlers/*.go", "**/internal/output/render/**", "**/cmd/remesh/run.go", "**/cmd/remesh/event.go", "**/cmd/remesh/attend.go", "**/cmd/remesh/serve.go", "!$test"]
          deny:
            - pkg: github.com/remesh-dev/remesh/internal/engine
              desc: package function runs the passes of events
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
