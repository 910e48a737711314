package main

import (
	"path/filepath"
	"time"

	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslambda"

	"spokesync/internal/app/cloud"
	"spokesync/internal/platform"
	"spokesync/internal/queue/worker"
	"spokesync/internal/report/metrics"
)

// blueprint is a main in functions/, and all that it may do.
type blueprint struct {
	name    string
	memory  float64 // MB
	timeout time.Duration
	grants  []grant
}

// A worker's rights to its own queue, and the outbox's to the stream, come with their triggers.
var blueprints = []blueprint{
	{"ingest", 512, 15 * time.Second, []grant{
		table("GetItem", "BatchGetItem", "Query", "PutItem", "UpdateItem"),
		indexes(platform.IndexLookup), // to find the addresses of one HubSpot record
		secrets(platform.SigningKeys, clientSecrets, sourceSecrets),
	}},
	{"admin", 1024, 29 * time.Second, []grant{
		wholeTable, wholeArchive, sending, deadLetters, signIn,
		secrets(platform.AdminToken, platform.SigningKeys, connectorSecrets),
	}},
	{"outbox", 256, time.Minute, []grant{
		table("GetItem", "BatchGetItem", "PutItem"), sending, archiving,
	}},
	{"inbound", 512, worker.Timeout, []grant{
		wholeTable, archiving, secrets(connectorSecrets),
	}},
	{"outbound", 512, worker.Timeout, []grant{
		wholeTable, archiving, mailing, secrets(platform.SigningKeys, connectorSecrets),
	}},
	{"reconciler", 512, time.Minute, []grant{
		wholeTable, wholeArchive, sending, secrets(connectorSecrets),
	}},
}

type function struct {
	awslambda.Function
	stack *stack
}

func (s *stack) addFunctions(built string) {
	s.functions = map[string]*function{}
	for _, b := range blueprints {
		// The default role could write to every log group of the account.
		role := awsiam.NewRole(s.root, id(b.name, "role"), &awsiam.RoleProps{
			AssumedBy: awsiam.NewServicePrincipal(new("lambda.amazonaws.com"), nil),
		})
		logs := s.logGroup(b.name)
		logs.GrantWrite(role)

		f := &function{stack: s, Function: awslambda.NewFunction(s.root, id(b.name), &awslambda.FunctionProps{
			FunctionName: s.name(b.name),
			Runtime:      awslambda.Runtime_PROVIDED_AL2023(),
			Architecture: awslambda.Architecture_ARM_64(),
			Handler:      new("bootstrap"),
			Code:         awslambda.Code_FromAsset(new(filepath.Join(built, b.name)), nil),
			MemorySize:   &b.memory,
			Timeout:      duration(b.timeout),
			Role:         role,
			LogGroup:     logs,
		})}
		f.set(cloud.VarPublicURL, s.publicURL)
		f.set(cloud.VarSecretPrefix, s.secretPrefix())
		f.set(metrics.VarNamespace, s.namespace())
		secrets(platform.HashKey)(f)
		for _, grant := range b.grants {
			grant(f)
		}
		waive(role, "IAM5", "Wildcards stand for the archive's keys, connectors' secrets and SES senders, which are "+
			"named after deployment, and for dynamodb:ListStreams, which takes no resource.")
		s.functions[b.name] = f
	}
}

func (f *function) set(variable, value string) { f.AddEnvironment(&variable, &value, nil) }
