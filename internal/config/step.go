package config

import (
	"slices"
	"strings"
)

// Expression is CEL over event, data, steps and, under each, item.
type Expression string

// Step is one action of a flow. Its action decides which other fields it takes.
type Step struct {
	ID     string     `json:"id" doc:"Later steps read its result as steps.<id>"`
	Action Action     `json:"action" doc:"What the step does, such as upsert or post"`
	When   Expression `json:"when,omitempty" doc:"The step runs only if this is true"`

	Entity     string                `json:"entity,omitempty" doc:"The entity whose record the step is about"`
	Each       Expression            `json:"each,omitempty" doc:"A list, with one record for each item"`
	Identity   Expression            `json:"identity,omitempty" doc:"Replaces the entity's identity value in this step"`
	Fields     map[string]Expression `json:"fields,omitempty" doc:"Properties on top of the entity's, a form's fields, or the values that transform sets"`
	Properties []string              `json:"properties,omitempty" doc:"What find reads, beside the entity's fields"`
	Links      []string              `json:"links,omitempty" doc:"The entities whose linked records find lists"`
	To         string                `json:"to,omitempty" doc:"The entity to link to"`
	IDs        Expression            `json:"ids,omitempty" doc:"A list of the identity values to link to"`
	Label      string                `json:"label,omitempty" doc:"The association label to give the links, as HubSpot shows it"`
	Replace    bool                  `json:"replace,omitempty" doc:"True also removes the links of this kind that Spokesync made and ids no longer names"`

	FormGUID string                `json:"form_guid,omitempty" doc:"The HubSpot form to submit"`
	Context  map[string]Expression `json:"context,omitempty" doc:"Where the form was filled in: hutk, page_url, page_name, ip_address"`

	Reason string `json:"reason,omitempty" doc:"Why skip ends the flow, as plain text"`

	URL            string     `json:"url,omitempty" doc:"The endpoint to call"`
	URLSecret      string     `json:"url_secret,omitempty" doc:"Names a secret that holds the URL, in place of url"`
	Secret         string     `json:"secret,omitempty" doc:"Names the secret that the call is signed with"`
	Body           Expression `json:"body,omitempty" doc:"What is sent, as JSON. The default is the whole event. For notify, text is sent as its message"`
	Text           Expression `json:"text,omitempty" doc:"The chat message"`
	TimeoutSeconds int        `json:"timeout_seconds,omitempty" doc:"How long the endpoint may take: 10 by default, at most 30"`

	Method  string                `json:"method,omitempty" doc:"The HTTP method. The default is POST"`
	Path    Expression            `json:"path,omitempty" doc:"A list of the parts to add to the URL's path. Each is escaped"`
	Query   map[string]Expression `json:"query,omitempty" doc:"An expression for each parameter to add to the URL"`
	Headers map[string]Expression `json:"headers,omitempty" doc:"An expression for each header to add"`
	Auth    *Auth                 `json:"auth,omitempty" doc:"The credentials that the endpoint asks for"`
}

// Action is what a step does.
type Action string

// The actions. The first four also have a form that ends in _many.
const (
	Upsert     Action = "upsert"
	Create     Action = "create"
	Update     Action = "update"
	Delete     Action = "delete"
	Find       Action = "find"
	Associate  Action = "associate_many"
	SubmitForm Action = "submit_form"
	Transform  Action = "transform"
	Skip       Action = "skip"
	Post       Action = "post"
	Notify     Action = "notify"
	Plugin     Action = "plugin"
)

const many = "_many"

// Verb is what the action does to one record: upsert, for upsert_many.
func (a Action) Verb() Action {
	if a == Associate {
		return a
	}
	return Action(strings.TrimSuffix(string(a), many))
}

// Writes reports whether the action sets an entity's fields.
func (a Action) Writes() bool { return a.Creates() || a.Verb() == Update }

// Creates reports whether the action may make a record.
func (a Action) Creates() bool { return a.Verb() == Upsert || a.Verb() == Create }

// Fills reports whether the action evaluates an entity's fields.
func (a Action) Fills() bool { return a.Writes() || a == SubmitForm }

// Calls reports whether the action calls an endpoint of the user's.
func (a Action) Calls() bool { return a == Post || a == Notify || a == Plugin }

const (
	callFields    = "url url_secret secret body timeout_seconds"
	requestFields = " method path query headers auth"
)

// actionFields lists, for each action, the fields of a Step that it needs and those that it also
// takes. Names are separated by spaces.
var actionFields = map[Action]struct{ needs, takes string }{
	Upsert: {"entity", "identity fields"}, Upsert + many: {"entity each", "identity fields"},
	Create: {"entity", "identity fields"}, Create + many: {"entity each", "identity fields"},
	Update: {"entity", "identity fields"}, Update + many: {"entity each", "identity fields"},
	Delete: {"entity", "identity"}, Delete + many: {"entity each", "identity"},
	Find:       {"entity", "identity properties links"},
	Associate:  {"entity to ids", "identity each label replace"},
	SubmitForm: {"form_guid", "entity identity fields context"},
	Transform:  {"fields", ""},
	Skip:       {"", "reason"},
	Post:       {"", callFields + requestFields},
	Plugin:     {"", callFields + requestFields},
	Notify:     {"", "text " + callFields},
}

// fields lists all that a step with this action may have, or nothing for an unknown action.
func (a Action) fields() []string {
	shape, known := actionFields[a]
	if !known {
		return nil
	}
	return slices.Concat([]string{"id", "action", "when"}, strings.Fields(shape.needs), strings.Fields(shape.takes))
}
