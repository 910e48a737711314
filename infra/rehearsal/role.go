package rehearsal

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Role is the statements of a function's role.
type Role []Statement

// Statement allows each of its actions on each of its resources.
type Statement struct {
	Effect           string
	Action, Resource patterns
}

type lambdaFunction struct {
	FunctionName, Role string
	Timeout            int
	Environment        struct{ Variables map[string]string }
}

func (t *Template) function(tb testing.TB, name string) lambdaFunction {
	tb.Helper()
	all := Each[lambdaFunction](tb, t, "AWS::Lambda::Function")
	i := slices.IndexFunc(all, func(f lambdaFunction) bool { return shortName(f.FunctionName) == name })
	require.GreaterOrEqual(tb, i, 0, "the template has no function %s", name)
	return all[i]
}

// Environment returns the variables that the template gives a function.
func (t *Template) Environment(tb testing.TB, function string) map[string]string {
	return t.function(tb, function).Environment.Variables
}

// Role returns a function's role. It fails the test on any part of IAM that
// Allows would misjudge: denials, conditions and managed policies.
func (t *Template) Role(tb testing.TB, function string) (role Role) {
	tb.Helper()
	id := t.function(tb, function).Role
	require.NotContains(tb, t.Resources[id].Properties, "ManagedPolicyArns")
	require.NotContains(tb, t.Resources[id].Properties, "Policies")
	type policy struct {
		Roles          []string
		PolicyDocument struct{ Statement []json.RawMessage }
	}
	for _, p := range Each[policy](tb, t, "AWS::IAM::Policy") {
		if !slices.Contains(p.Roles, id) {
			continue
		}
		for _, text := range p.PolicyDocument.Statement {
			var statement Statement
			decoder := json.NewDecoder(bytes.NewReader(text))
			decoder.DisallowUnknownFields()
			require.NoError(tb, decoder.Decode(&statement))
			require.Equal(tb, "Allow", statement.Effect)
			role = append(role, statement)
		}
	}
	return role
}

// Allows reports whether IAM would let the role do that.
func (r Role) Allows(action, resource string) bool {
	return slices.ContainsFunc(r, func(s Statement) bool { return s.Action.match(action) && s.Resource.match(resource) })
}

// SecretARN is the ARN of the secret of that name.
func SecretARN(name string) string { return arn("secretsmanager", "secret:"+name+"-AbCdEf") }

// patterns are written as one string or as a list.
type patterns []string

func (p *patterns) UnmarshalJSON(text []byte) error {
	if text[0] == '"' {
		text = slices.Concat([]byte("["), text, []byte("]"))
	}
	return json.Unmarshal(text, (*[]string)(p))
}

var wildcards = strings.NewReplacer(`\*`, ".*", `\?`, ".")

func (p patterns) match(s string) bool {
	return slices.ContainsFunc(p, func(pattern string) bool {
		// Every call to AWS is checked against dozens of patterns, and few of them need compiling.
		if !strings.ContainsAny(pattern, "*?") {
			return pattern == s
		}
		return regexp.MustCompile("^" + wildcards.Replace(regexp.QuoteMeta(pattern)) + "$").MatchString(s)
	})
}
