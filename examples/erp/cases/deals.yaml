cases:
  - name: a won deal is sent to the ERP
    hubspot: &deal
      records:
        - {record: deal/spring, properties: {dealstage: contractsent, erp_order_no: SO-1042}}
    events:
      - &won {edit: deal/spring, properties: {dealstage: closedwon, amount: 900}}
    expect:
      calls:
        - &told {method: PATCH, url: "https://erp.example.com/api/orders/SO-1042", body: {stage: closedwon, customer_no: null}}

  - name: the ERP is told the customer number of the deal's company
    hubspot:
      records:
        - {record: deal/spring, properties: {dealstage: contractsent, erp_order_no: SO-1042}}
        - {record: company/K-501}
        - {record: company/K-502}
      links:
        # The first company becomes the primary one.
        - {from: deal/spring, to: company/K-502}
        - {from: deal/spring, to: company/K-501}
    events: [*won]
    expect:
      calls:
        - {method: PATCH, body: {stage: closedwon, customer_no: K-502}}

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
