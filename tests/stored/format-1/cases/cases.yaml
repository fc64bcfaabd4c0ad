- id: late-parcel
  input: Where is order 7?
  fixture: fixtures/shop
  must_call: [get_order]
  checks:
    - {type: contains, value: way}
    - {type: unchanged, paths: [orders.txt]}
