# A deal's stage goes to an ERP, and contacts go both ways.
entities:
  - name: person
    object_type: contacts
    identity: {property: erp_contact_id, value: event.external_id}
    conflicts: newest_wins
    fields: {email: data.email, firstname: data.firstname, lastname: data.lastname, phone: data.phone}
  # HubSpot's notifications name a record by HubSpot's own id.
  - name: changed_contact
    object_type: contacts
    identity: {property: hs_object_id, value: event.external_id}
  - name: deal
    object_type: deals
    identity: {property: hs_object_id, value: event.external_id}
  - name: company
    object_type: companies
    identity: {property: erp_customer_no, value: event.external_id}

flows:
  - name: stage-to-erp
    source: hubspot
    event_type: deal.propertyChange
    steps:
      - {id: other, action: skip, when: "data.propertyName != 'dealstage'", reason: Not the stage}
      # links gives the identities of the deal's companies, the primary one first.
      - {id: deal, action: find, entity: deal, properties: [erp_order_no], links: [company]}
      - {id: unknown, action: skip, when: "!has(steps.deal.properties.erp_order_no)", reason: The ERP has no order for this deal}
      - id: send
        action: post
        method: PATCH
        url: https://erp.example.com/api
        path: "['orders', steps.deal.properties.erp_order_no]"
        auth: {bearer: ERP_TOKEN}
        # The question marks leave customer_no out if no company of the deal has one.
        body: "{'stage': data.propertyValue, 'changed_at': event.occurred_at, ?'customer_no': steps.deal.links.company[?0]}"

  - name: contacts-from-erp
    source: erp
    event_type: contact.changed
    steps:
      - {id: save, action: upsert, entity: person}

  - name: contacts-to-erp
    source: hubspot
    event_type: contact.propertyChange
    steps:
      - {id: other, action: skip, when: "!(data.propertyName in ['email', 'firstname', 'lastname', 'phone'])", reason: Not shared with the ERP}
      - {id: contact, action: find, entity: changed_contact, properties: [erp_contact_id]}
      - {id: unknown, action: skip, when: "!has(steps.contact.properties.erp_contact_id)", reason: The ERP does not have this contact}
      - id: send
        action: post
        method: PATCH
        url: https://erp.example.com/api
        path: "['contacts', steps.contact.properties.erp_contact_id]"
        auth: {bearer: ERP_TOKEN}
        # The ERP needs the time to keep its own value, if that is newer.
        body: "{data.propertyName: data.propertyValue, 'changed_at': event.occurred_at}"
