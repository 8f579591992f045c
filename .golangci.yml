version: "2"

run:
  build-tags: [nomsgpack, dist, fixture]

linters:
  enable:
    - bodyclose
    - depguard
    - errorlint
    - gocritic
    - lll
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
      # End-to-end tests script the model on nearly every line.
      - linters: [revive, staticcheck]
        path: ^e2e/
        text: "dot.imports"
  settings:
    lll:
      line-length: 120
      tab-width: 4
    gocritic:
      disable-all: true
      enabled-checks: [ruleguard]
      settings:
        ruleguard:
          rules: ${base-path}/scripts/lintrules/rules.go
          failOn: all
    nolintlint:
      require-explanation: true
      require-specific: true
    # Imports point down the table in CONTRIBUTING.md, and each framework has one home.
    # A rule names who may import a package; everyone else is refused.
    depguard:
      rules:
        gin:
          files: ["$all", "!${base-path}/web/**"]
          deny: [{ pkg: github.com/gin-gonic/gin }]
        asynq:
          files: ["$all", "!${base-path}/jobs/**"]
          deny: [{ pkg: github.com/hibiken/asynq }]
        gorm:
          files: ["$all", "!${base-path}/internal/store/**"]
          deny: [{ pkg: gorm.io }]
        go-github:
          files: ["$all", "!${base-path}/internal/github/**"]
          deny: [{ pkg: github.com/google/go-github }]
        web:
          files: ["$all", "!${base-path}/{cmd,web}/**"]
          deny: [{ pkg: github.com/handoff/handoff/web }]
        jobs:
          files: ["$all", "!${base-path}/{cmd,jobs}/**"]
          deny: [{ pkg: github.com/handoff/handoff/jobs }]
        app:
          files: ["${base-path}/internal/**", "!$test", "!${base-path}/internal/app/**"]
          deny: [{ pkg: github.com/handoff/handoff/internal/app$ }]
        trigger:
          files: ["${base-path}/internal/**", "!$test", "!${base-path}/internal/{app,trigger}/**"]
          deny: [{ pkg: github.com/handoff/handoff/internal/trigger }]
        review:
          files: ["${base-path}/internal/**", "!$test", "!${base-path}/internal/{app,trigger,review}/**"]
          deny: [{ pkg: github.com/handoff/handoff/internal/review }]
        delegate:
          files: ["${base-path}/internal/**", "!$test", "!${base-path}/internal/{app,trigger,review,delegate}/**"]
          deny: [{ pkg: github.com/handoff/handoff/internal/delegate }]
        admin:
          files: ["${base-path}/internal/**", "!$test", "!${base-path}/internal/{app,trigger,review,delegate,admin}/**"]
          deny: [{ pkg: github.com/handoff/handoff/internal/admin }]
        access:
          files: ["${base-path}/internal/**", "!$test", "!${base-path}/internal/{app,trigger,review,delegate,admin,access}/**"]
          deny: [{ pkg: github.com/handoff/handoff/internal/access }]
        identity:
          files: ["${base-path}/internal/**", "!$test", "!${base-path}/internal/{app,trigger,admin,identity}/**"]
          deny: [{ pkg: github.com/handoff/handoff/internal/identity }]
        session:
          files: ["${base-path}/internal/**", "!$test", "!${base-path}/internal/session/**"]
          deny: [{ pkg: github.com/handoff/handoff/internal/session }]
        publish:
          files: ["${base-path}/internal/**", "!$test", "!${base-path}/internal/publish/**"]
          deny: [{ pkg: github.com/handoff/handoff/internal/publish$ }]
        describe:
          files: ["${base-path}/internal/**", "!$test", "!${base-path}/internal/{session,publish,branch}/**"]
          deny: [{ pkg: github.com/handoff/handoff/internal/publish/describe }]
        branch:
          files: ["${base-path}/internal/**", "!$test", "!${base-path}/internal/{app,review,admin,delegate,session,publish,branch}/**"]
          deny: [{ pkg: github.com/handoff/handoff/internal/branch }]
        evidence:
          files: ["${base-path}/internal/**", "!$test", "!${base-path}/internal/{review,delegate,admin,session,branch,evidence}/**"]
          deny: [{ pkg: github.com/handoff/handoff/internal/evidence }]
        settings:
          files: ["${base-path}/internal/**", "!$test", "!${base-path}/internal/{app,trigger,review,delegate,admin,access,session,publish,notice,branch,rules,identity,settings}/**"]
          deny: [{ pkg: github.com/handoff/handoff/internal/settings }]
        agent:
          files: ["${base-path}/internal/**", "!$test", "!${base-path}/internal/{delegate,admin,session,sdkserver,local,agent}/**"]
          deny: [{ pkg: github.com/handoff/handoff/internal/agent }]
        workspace:
          files: ["${base-path}/internal/**", "!$test", "!${base-path}/internal/{review,delegate,admin,session,publish,branch,rules,settings,workspace,local}/**"]
          deny: [{ pkg: github.com/handoff/handoff/internal/workspace }]
        workspace-from-local:
          files: ["${base-path}/internal/local/**", "!$test"]
          list-mode: lax
          allow: [github.com/handoff/handoff/internal/workspace/rewind]
          deny: [{ pkg: github.com/handoff/handoff/internal/workspace }]
        firewall:
          files: ["${base-path}/internal/workspace/{sandbox,git}/**"]
          deny: [{ pkg: github.com/handoff/handoff/internal/workspace/firewall }]
        github:
          files: ["${base-path}/internal/**", "!$test", "!${base-path}/internal/{app,trigger,review,delegate,admin,access,session,publish,branch,rules,identity,settings,github}/**"]
          deny: [{ pkg: github.com/handoff/handoff/internal/github }]
        model:
          files: ["${base-path}/internal/**", "!$test", "!${base-path}/internal/{admin,session,publish,sdkserver,local,settings,agent,model}/**"]
          deny: [{ pkg: github.com/handoff/handoff/internal/model }]
        store:
          files: ["${base-path}/internal/**", "!$test", "!${base-path}/internal/{app,trigger,review,delegate,admin,access,session,publish,notice,branch,rules,identity,settings,store}/**"]
          deny: [{ pkg: github.com/handoff/handoff/internal/store }]
        rules:
          files: ["${base-path}/internal/**", "!$test", "!${base-path}/internal/{review,delegate,admin,session,rules}/**"]
          deny: [{ pkg: github.com/handoff/handoff/internal/rules }]
        sdkserver:
          files: ["${base-path}/internal/**", "!${base-path}/internal/sdkserver/**"]
          deny: [{ pkg: github.com/handoff/handoff/internal/sdkserver }]
        local:
          files: ["${base-path}/internal/**", "!${base-path}/internal/{sdkserver,local}/**"]
          deny: [{ pkg: github.com/handoff/handoff/internal/local }]
        client:
          files: ["$all", "!${base-path}/cmd/**"]
          deny: [{ pkg: github.com/handoff/handoff/cmd/handoff/client }]
        metrics-library:
          files: ["$all", "!${base-path}/internal/metrics/**"]
          deny: [{ pkg: github.com/VictoriaMetrics/metrics }]
        metrics:
          files: ["${base-path}/internal/**", "!${base-path}/internal/{session,publish,github,model,store,metrics}/**"]
          deny: [{ pkg: github.com/handoff/handoff/internal/metrics }]
        stand-ins:
          files: ["$all", "!$test", "!${base-path}/cmd/demo/**", "!**/branchtest/**"]
          deny: [{ pkg: github.com/handoff/handoff/internal/github/githubtest }, { pkg: github.com/handoff/handoff/internal/model/modeltest }]

formatters:
  enable: [gofmt, gci, golines]
  settings:
    gci:
      sections: [standard, default, localmodule]
    golines:
      max-len: 120
      tab-len: 4
      reformat-tags: false
      chain-split-dots: true

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
