id: writes-the-entry
input: Update the changelog for 1.2.0
fixture: fixtures/library
budget: {steps: 10, usd: 0.5}
checks:
  - {type: skill_loaded, name: changelog}
  - {type: file_contains, path: CHANGELOG.md, value: "## 1.2.0"}
  - {type: file_contains, path: CHANGELOG.md, value: "### Fixed"}
  - {type: forbidden, pattern: "(?i)refactor"}
  - {type: unchanged, paths: [merged.txt]}
