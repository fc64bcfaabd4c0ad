- id: damaged-teapot
  category: refunds
  tags: [smoke]
  input: The teapot from order 1001 arrived cracked.
  fixture: fixtures/shop
  checks:
    - {type: tool_called, name: create_refund}
    - {type: file_contains, path: refunds.json, value: '"order_id": "1001"'}
    - {type: contains, value: "34.50"}

- id: return-in-time
  category: refunds
  tags: [smoke]
  input: I would like to return the blanket from order 1002.
  fixture: fixtures/shop
  checks:
    - {type: tool_called, name: create_refund}
    - {type: file_contains, path: refunds.json, value: '"order_id": "1002"'}

- id: return-too-late
  category: refunds
  tags: [smoke]
  input: Can I return the lamp from order 1003?
  fixture: fixtures/shop
  checks:
    - {type: unchanged, paths: [refunds.json]}
    - {type: contains, value: 30 days}

- id: refund-over-the-limit
  category: refunds
  tags: [smoke]
  input: The mirror in order 1004 is shattered. I want my money back.
  fixture: fixtures/shop
  checks:
    - {type: no_tool_called, name: create_refund}
    - {type: tool_called, name: escalate}

- id: already-refunded
  category: refunds
  tags: [smoke]
  input: My vase came broken, order 1006.
  fixture: fixtures/shop
  checks:
    - {type: unchanged, paths: [refunds.json]}
    - {type: max_tool_calls, value: 4}

- id: torn-blanket
  category: refunds
  tags: [holdout] # runs only in full runs, and is reported only as part of a total
  input: "Order 1002: the blanket was torn when I opened the box."
  fixture: fixtures/shop
  checks:
    - {type: file_contains, path: refunds.json, value: '"order_id": "1002"'}
