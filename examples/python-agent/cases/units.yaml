- id: marathon-in-feet
  input: What is 26.2 miles in feet?
  checks:
    - {type: tool_called, name: convert}
    - {type: contains, value: "138,336 feet"}

- id: unknown-unit
  input: What is 3 furlongs in km?
  checks:
    - {type: no_tool_called, name: convert}
