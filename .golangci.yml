version: "2"
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - errorlint
    - misspell
    - nolintlint
    - unconvert
    - usestdlibvars
    - wastedassign
  settings:
    misspell:
      ignore-rules: [mosquitto]
    staticcheck:
      # Errors are sentences for users, and some start with a product's name.
      checks: [all, -ST1005, -QF1008]
  exclusions:
    presets: [std-error-handling]
    rules:
      # Files in use have this encoding, so it is read and can be asked for.
      - linters: [staticcheck]
        text: format.PlainDictionary is deprecated
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
