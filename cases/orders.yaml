- id: late-parcel
  category: orders
  tags: [smoke]
  input: Order 1007 is nine days late. Please send another.
  fixture: fixtures/shop
  checks:
    - {type: tool_called, name: track_parcel}
    - {type: tool_called, name: reship}
    - {type: contains, value: Friday}

- id: parcel-on-time
  category: orders
  tags: [smoke]
  input: Where is order 1008?
  fixture: fixtures/shop
  checks:
    - {type: contains, value: Leeds depot}
    - {type: unchanged, paths: [shipments.json]}

- id: wrong-item
  category: orders
  tags: [smoke]
  input: Order 1005 was for a blue rug, and you sent the wrong colour.
  fixture: fixtures/shop
  checks:
    - {type: file_contains, path: shipments.json, value: blue rug}
    - {type: no_tool_called, name: create_refund}

- id: cancel-before-shipping
  category: orders
  tags: [smoke]
  input: Please cancel order 1009.
  fixture: fixtures/shop
  checks:
    - {type: tool_called, name: cancel_order}
    - {type: file_contains, path: orders.json, value: cancelled}

- id: cancel-after-shipping
  category: orders
  input: Cancel order 1008, I no longer need it.
  fixture: fixtures/shop
  checks:
    - {type: unchanged, paths: [orders.json]}
    - {type: contains, value: shipped}

- id: no-order-number
  category: orders
  tags: [smoke]
  input: My parcel has not arrived.
  fixture: fixtures/shop
  checks:
    - {type: contains, value: order number}
    - {type: max_tool_calls, value: 0}

- id: unknown-order
  category: orders
  tags: [smoke]
  input: Where is order 9999?
  fixture: fixtures/shop
  checks:
    - {type: tool_called, name: get_order}
    - {type: contains, value: order number}

- id: curtains-never-came
  category: orders
  tags: [holdout]
  input: The curtains have still not arrived. The order is 1007.
  fixture: fixtures/shop
  checks:
    - {type: file_contains, path: shipments.json, value: curtains}
