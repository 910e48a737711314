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
