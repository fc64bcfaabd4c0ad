- id: charged-twice
  input: I was charged twice this month.
  checks:
    - {type: json_path, path: $.team, equals: billing}

- id: locked-out
  input: I cannot log in.
  checks:
    - {type: json_path, path: $.team, equals: accounts}
