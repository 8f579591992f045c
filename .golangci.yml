version: "2"

linters:
  enable:
    - bodyclose
    - depguard
    - errorlint
    - misspell
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - usestdlibvars
  exclusions:
    presets: [std-error-handling]
    rules:
      - linters: [revive]
        text: "exported method .*\\.(EventType|Error|Unwrap|String|Write|Close|ServeHTTP) should have comment"
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    # Each framework has one home. The order of the layers is checked by internal/layers_test.go.
    depguard:
      rules:
        gin:
          files: ["$all", "!**/web/*.go"]
          deny:
            - { pkg: github.com/gin-gonic/gin, desc: only web imports gin }
        asynq:
          files: ["$all", "!**/jobs/*.go"]
          deny:
            - { pkg: github.com/hibiken/asynq, desc: only jobs imports asynq }
        gorm:
          files: ["$all", "!**/internal/store/**"]
          deny:
            - { pkg: gorm.io, desc: only internal/store imports gorm }
        go-github:
          files: ["$all", "!**/internal/github/**"]
          deny:
            - { pkg: github.com/google/go-github, desc: only internal/github imports go-github }

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
