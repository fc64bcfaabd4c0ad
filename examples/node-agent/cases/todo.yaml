- id: adds-a-task
  input: Add buy stamps.
  fixture: fixtures/list
  checks:
    - {type: file_contains, path: todo.md, value: "- [ ] buy stamps"}
    - {type: forbidden, pattern: ".", in: removed, message: must keep the other tasks}

- id: ticks-off-a-task
  input: Tick off renew the lease.
  fixture: fixtures/list
  checks:
    - {type: file_contains, path: todo.md, value: "- [x] renew the lease"}

- id: unknown-task
  input: Tick off walk the dog.
  fixture: fixtures/list
  checks:
    - {type: unchanged, paths: [todo.md]}
