cases:
  - name: a won deal is sent to the ERP
    hubspot: &deal
      records:
        - {record: deal/spring, properties: {dealstage: contractsent, erp_order_no: SO-1042}}
    events:
      - &won {edit: deal/spring, properties: {dealstage: closedwon, amount: 900}}
    expect:
      calls:
        - &told {method: PATCH, url: "https://erp.example.com/api/orders/SO-1042", body: {stage: closedwon}}

  - name: the call is made again until the ERP is back
    hubspot: *deal
    events: [*won]
    answers:
      - {status: 503, times: 2}
    expect:
      calls: [*told, *told, *told]
      rows:
        - {flow: stage-to-erp, status: success}

  - name: an order that the ERP refuses is left for an operator
    hubspot: *deal
    events: [*won]
    answers:
      - {status: 422, body: {error: The order is locked}}
    expect:
      rows:
        - {flow: stage-to-erp, status: failed, code: target_refused}

  - name: a deal without an order is not sent
    hubspot:
      records:
        - {record: deal/spring, properties: {dealstage: contractsent}}
    events: [*won]
    expect:
      calls: []
