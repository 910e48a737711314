# Shopify's orders become deals, with their line items, buyer and company.
sources:
  - {name: shop, kind: shopify, secret: SOURCE_SECRET_SHOP}

entities:
  - name: order
    object_type: deals
    identity: {property: shopify_order_id, value: event.external_id}
    fields:
      dealname: "'Order ' + data.name"
      # total_price stays as it was at checkout. This one follows edits and refunds.
      amount: data.current_total_price
      closedate: data.created_at
      pipeline: "'default'"
      dealstage: "data.cancelled_at == null ? 'closedwon' : 'closedlost'"
  - name: line
    object_type: line_items
    identity: {property: shopify_line_id, value: item.id}
    fields: {name: item.name, hs_sku: item.sku, price: item.price, quantity: item.current_quantity}
  - name: buyer
    object_type: contacts
    identity: {property: email, value: data.email}
    fields: {firstname: data.customer.first_name, lastname: data.customer.last_name}
  - name: company
    object_type: companies
    # A B2B order names its company by id alone, so the name comes from the billing address.
    identity: {property: shopify_company_id, value: data.company.id}
    fields: {name: data.billing_address.company}

flows:
  - name: new-orders
    source: shop
    event_type: orders/create
    steps: &steps
      - id: order
        action: transform
        fields:
          # A line that was edited out stays in the order, with a current quantity of 0.
          lines: data.line_items.filter(l, l.current_quantity > 0)
          removed: data.line_items.filter(l, l.current_quantity == 0)
          has_buyer: "has(data.email) && data.email != null && data.email != ''"
          has_company: has(data.company) && data.company != null
      - {id: deal, action: upsert, entity: order}
      - {id: lines, action: upsert_many, entity: line, each: steps.order.lines}
      - {id: link_lines, action: associate_many, entity: order, to: line, ids: "steps.order.lines.map(l, l.id)", replace: true}
      - {id: drop_lines, action: delete_many, entity: line, each: steps.order.removed}
      # create leaves a record that exists as it is, so the shop never overwrites what sales has typed.
      - {id: buyer, action: create, entity: buyer, when: steps.order.has_buyer}
      - {id: link_buyer, action: associate_many, entity: order, to: buyer, ids: "steps.order.has_buyer ? [data.email] : []", replace: true}
      - {id: company, action: create, entity: company, when: steps.order.has_company}
      - {id: link_company, action: associate_many, entity: order, to: company, ids: "steps.order.has_company ? [data.company.id] : []", replace: true}
  - name: changed-orders
    source: shop
    event_type: orders/updated
    steps: *steps
