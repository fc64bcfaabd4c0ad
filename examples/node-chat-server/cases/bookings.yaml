- id: books-over-three-turns
  input: A table on Friday, please.
  turns:
    - There will be 4 of us.
    - The name is Okafor.
  checks:
    - {type: contains, value: "Friday, a table for 4, in the name of Okafor"}
    - {type: tool_called, name: book_table, count: 1}

- id: waits-for-a-name
  input: A table for 2 people on Sunday.
  checks:
    - {type: contains, value: what name}
    - {type: no_tool_called, name: book_table}
