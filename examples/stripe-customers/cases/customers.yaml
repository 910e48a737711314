cases:
  - name: a new customer becomes a contact, once
    events:
      - &created {source: billing, file: payloads/customer-created.json}
      - *created
    expect:
      records:
        - record: customer/cus_Example0001
          properties: {email: ada@example.com, firstname: Ada, lastname: van Example, city: null}
      counts: {customer: 1}

  - name: a contact with the address is adopted, and keeps what Stripe does not know
    hubspot:
      records:
        - {record: customer/lead, without_identity: true, properties: {email: ada@example.com, phone: "+441134960999"}}
    events: [*created]
    expect:
      records:
        - {record: customer/lead, properties: {stripe_customer_id: cus_Example0001, phone: "+441134960999"}}
      counts: {customer: 1}

  - name: a new address changes the same contact
    events:
      - *created
      - {source: billing, file: payloads/customer-updated.json}
    expect:
      records:
        - {record: customer/cus_Example0001, properties: {email: ada.new@example.com, city: Leeds, country: GB}}
      counts: {customer: 1}

  - name: a customer without an address is skipped
    events:
      - source: billing
        data: {id: evt_Example0003, type: customer.created, created: 1772442900, data: {object: {id: cus_Example0002, email: null, name: null}}}
    expect:
      counts: {customer: 0}
      rows:
        - {status: skipped, code: flow_skipped}
