package aws

import sdk "github.com/aws/aws-sdk-go-v2/aws"

// Config is for the clients with which a test creates what it needs.
func (c *Cloud) Config() sdk.Config { return c.config }
