// Package aws implements the platform's ports on DynamoDB, SQS, S3, Secrets
// Manager and SES. Start at [Load], which returns the [Cloud] that makes each of them.
package aws

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/smithy-go"
)

// Cloud is an AWS account and Region. Each of its methods makes its own client,
// so a function pays, in size and in starting time, only for what it uses.
type Cloud struct {
	config sdk.Config
}

// Load reads the SDK's usual settings, AWS_ENDPOINT_URL among them. It makes no call.
func Load(ctx context.Context) (*Cloud, error) {
	// The SDK keeps ten connections, so each burst of a few dozen writes would shake hands anew.
	client := awshttp.NewBuildableClient().WithTransportOptions(func(t *http.Transport) { t.MaxIdleConnsPerHost = t.MaxIdleConns })
	cfg, err := config.LoadDefaultConfig(ctx, config.WithHTTPClient(client))
	if err != nil {
		return nil, fmt.Errorf("read the AWS settings: %w", err)
	}
	if cfg.Region == "" {
		return nil, errors.New("no AWS Region is set: set AWS_REGION")
	}
	cfg.APIOptions = append(cfg.APIOptions, hideWriteTo)
	return &Cloud{config: cfg}, nil
}

// refusal returns the code and message of AWS's answer, or nothing if err is not one.
func refusal(err error) (code, message string) {
	if answer, ok := errors.AsType[smithy.APIError](err); ok {
		return answer.ErrorCode(), answer.ErrorMessage()
	}
	return "", ""
}
