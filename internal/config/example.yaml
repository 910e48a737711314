# Three sites that share one HubSpot account. The numbers are HubSpot's ids for
# brands, subscription types and lists: replace them with your account's.
version: "3.0"

brands:
  - id: garden
    name: Garden Weekly
    # A form on any of these hosts subscribes to this brand.
    hosts: [garden.example.com, localhost, 127.0.0.1]
    hubspot_brand_id: 1001 # leave out on an account without Brands
    # The only contact properties that the site may send.
    fields: [firstname, lastname]
    # Where a person first signed up, if they allow it.
    attribution: &first_touch
      site: first_signup_site
      form: first_signup_form
      campaign: first_signup_campaign
    products:
      newsletter:
        subscription_types: [2001, 2002]
        segments: [301, 302] # left again on unsubscribing
        history_segments: [390] # never left

  - id: kitchen
    name: Kitchen Notes
    hosts: [kitchen.example.com]
    hubspot_brand_id: 1002
    fields: [firstname, lastname]
    attribution: *first_touch
    products:
      recipes:
        subscription_types: [2003]
        segments: [311]
        # For HubSpot's dynamic segments to filter on.
        properties:
          kitchen_recipes: {subscribed: "true", unsubscribed: "false"}

  - id: garten
    name: Gärtnerpost
    hosts: [garten.example.com]
    hubspot_brand_id: 1003
    sender: post@garten.example.com
    # Its pages and mail are in this language and look.
    language: de
    look:
      color: "#0a7d55"
      privacy_url: https://garten.example.com/datenschutz
      imprint_url: https://garten.example.com/impressum
    protection: {challenge: true}
    fields: [firstname]
    products:
      wochenpost: {title: Wochenpost, description: Jeden Freitag, subscription_types: [2004], double_opt_in: true}
