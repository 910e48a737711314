# Stripe's customers become contacts. The body is Stripe's event, so the customer is data.data.object.
sources:
  - {name: billing, kind: stripe, secret: SOURCE_SECRET_STRIPE}

entities:
  - name: customer
    object_type: contacts
    # A contact that has the address and no customer id yet is adopted.
    identity: {property: stripe_customer_id, value: event.external_id}
    fields:
      email: steps.stripe.customer.email
      # Stripe sends null for what it does not know, and null would clear what HubSpot has.
      # optional.none() leaves the property alone.
      firstname: "steps.stripe.name == '' ? optional.none() : optional.of(steps.stripe.name.split(' ')[0])"
      lastname: "steps.stripe.name.contains(' ') ? optional.of(steps.stripe.name.split(' ', 2)[1]) : optional.none()"
      phone: optional.ofNonZeroValue(steps.stripe.customer.phone)
      city: optional.ofNonZeroValue(steps.stripe.customer.address.city)
      country: optional.ofNonZeroValue(steps.stripe.customer.address.country)

flows:
  - name: new-customers
    source: billing
    event_type: customer.created
    steps: &steps
      - {id: guest, action: skip, when: data.data.object.email == null, reason: The customer has no email address}
      - id: stripe
        action: transform
        fields:
          customer: data.data.object
          name: "data.data.object.name == null ? '' : data.data.object.name.trim()"
      - {id: save, action: upsert, entity: customer}
  - name: changed-customers
    source: billing
    event_type: customer.updated
    steps: *steps
