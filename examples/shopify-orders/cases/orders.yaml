cases:
  - name: a new order becomes a deal with its lines, buyer and company
    events:
      - &created {source: shop, event_type: orders/create, occurred_at: 2026-03-02T09:15:00Z, file: payloads/order-created.json}
    expect:
      records:
        - record: order/9007199254740993
          properties: {dealname: "Order #1042", amount: 104.8, dealstage: closedwon, closedate: 2026-03-02T09:15:00Z}
        - {record: line/14000000001, properties: {name: Steel spade, price: 39.90, quantity: 2}}
        - {record: buyer/ada@example.com, properties: {firstname: Ada}}
        - {record: company/501, properties: {name: North Gardens}}
      links:
        - {from: order/9007199254740993, to: line, ids: [14000000001, 14000000002]}
        - {from: order/9007199254740993, to: buyer, ids: [ada@example.com]}
        - {from: order/9007199254740993, to: company, ids: [501]}

  - name: an edited order ends with exactly its new lines and company
    events:
      - *created
      - &edited {source: shop, event_type: orders/updated, occurred_at: 2026-03-02T13:40:00Z, file: payloads/order-edited.json}
    expect:
      records:
        - {record: order/9007199254740993, properties: {amount: 39.90}}
        - {record: line/14000000001, properties: {quantity: 1}}
        - {record: line/14000000002, absent: true}
      links:
        - {from: order/9007199254740993, to: line, ids: [14000000001]}
        - {from: order/9007199254740993, to: company, ids: [502]}

  - name: a company that a person linked stays
    hubspot:
      records:
        - {record: order/9007199254740993}
        - {record: company/reseller, without_identity: true, properties: {name: Garden Resellers}}
      links:
        - {from: order/9007199254740993, to: company/reseller}
    events: [*created, *edited]
    expect:
      links:
        - {from: order/9007199254740993, to: company, ids: [reseller, 502]}

  - name: a webhook that arrives late does not undo the edit
    events: [*edited, *created]
    expect:
      records:
        - {record: order/9007199254740993, properties: {amount: 39.90}}
      counts: {line: 1}
      rows:
        - {status: skipped, code: stale_event}

  - name: a sale at the till has no buyer and no company
    events:
      - source: shop
        event_type: orders/create
        data: {id: 7, name: "#1043", email: "", customer: null, company: null, cancelled_at: null, current_total_price: "5.00", line_items: []}
    expect:
      counts: {order: 1, buyer: 0, company: 0}
