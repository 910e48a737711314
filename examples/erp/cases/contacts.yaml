cases:
  - name: the ERP's change reaches HubSpot, and does not come back
    events:
      - source: erp
        event_type: contact.changed
        external_id: C-7
        data: {email: ada@example.com, firstname: Ada, phone: "+441134960000"}
    expect:
      records:
        - {record: person/C-7, properties: {email: ada@example.com, phone: "+441134960000"}}
      calls: []
      rows:
        - {status: skipped, code: echo}

  - name: a change in HubSpot reaches the ERP
    hubspot:
      records:
        - {record: person/C-7, properties: {email: ada@example.com}}
    events:
      - {edit: person/C-7, properties: {phone: "+441134960999"}}
    expect:
      calls:
        - {method: PATCH, url: "https://erp.example.com/api/contacts/C-7", body: {phone: "+441134960999"}}

  - name: each field keeps its newest value
    hubspot:
      records:
        - record: person/C-7
          properties: {email: ada@example.com, firstname: A., phone: "+441134960999"}
          changed_at: {firstname: 2026-03-01T08:00:00Z, phone: 2026-03-02T10:00:00Z}
    events:
      - source: erp
        event_type: contact.changed
        external_id: C-7
        occurred_at: 2026-03-02T09:00:00Z
        data: {firstname: Ada, phone: "+441134960000"}
    expect:
      records:
        - {record: person/C-7, properties: {firstname: Ada, phone: "+441134960999"}}
      rows:
        - {status: success, code: newer_in_hubspot}
