package config

// Source is a system whose own webhooks are taken as events.
type Source struct {
	Name   string `json:"name" doc:"Names the source in its webhook's address, and in flows"`
	Kind   string `json:"kind" doc:"Who signs its webhooks: shopify, stripe, woocommerce, github or standard"`
	Secret string `json:"secret" doc:"Names the secret that they are signed with. It starts with SOURCE_SECRET"`
}

func (k *checker) sources(c *Config) {
	for i, source := range c.Sources {
		k.note(child(element("sources", i), "name"), NameFault(source.Name))
	}
}
