package flow

import (
	"context"
	"maps"
	"slices"

	"spokesync/internal/config"
)

// action is the behaviour of one kind of step. A target is one step's work on one record.
type action struct {
	// plan evaluates the step's expressions into a target, without I/O. The
	// target's identity is set already. Plan may be nil if that is all it needs.
	plan func(*planner, *target)
	// perform does the I/O for a group of targets with the same batchKey, and leaves
	// each with a status or a fault. It is nil if plan ends the target. Groups run
	// concurrently, so it must change nothing but its own targets.
	perform func(*pass, context.Context, []*target)
	// simulate stands in for perform in Preview and Verify. It ends a target as a
	// successful call would, with a placeholder result for later steps to read.
	simulate func(*target)
	// verify compares a group of targets with what HubSpot holds, for Verify. It is
	// nil if the action leaves nothing there that can be compared.
	verify func(*verification, context.Context, []*target)
	// resultFields lists what later steps can read as steps.<id>.<field>, so that
	// a publish can refuse a mistyped field. Nil, or a nil list, allows any field.
	resultFields func(*config.Step) []string

	// callsPerHundred estimates the HubSpot calls for a hundred targets.
	callsPerHundred int
	// changesRecord is set if the action changes the record that the step's entity
	// names, or its links. The step's result then describes that record.
	changesRecord bool
	// onlyFeedsSteps is set if the action only gives data to later steps. Its
	// success is then not reported as the flow's outcome.
	onlyFeedsSteps bool
	// skippedIfMuted is set if a replay that is told to send nothing out must skip the action,
	// because it would reach a person or another system a second time.
	skippedIfMuted bool
}

// actions is the table of step actions. An action with a _many form, such as
// upsert_many, has one entry for both: package flow makes a target for each item.
//
// To add an action:
//
//  1. In config/step.go, add its config.Action constant, its entry in actionFields (and
//     another for a _many form) and any new field of config.Step. Check whether
//     it belongs in Action.Writes, Creates, Fills or Calls.
//  2. In config/check_step.go, validate its fields in checker.step.
//  3. Add its entry here. If it has a new field that holds an expression, check
//     that in compiler.step (compile.go). If a new field decides which targets
//     can share a call, add it to batchKey (pass.go).
//  4. Describe it in docs/flows.md.
var actions = map[config.Action]action{
	config.Upsert: writeAction,
	config.Create: writeAction,
	config.Update: writeAction,
	config.Delete: {
		perform: (*pass).write, simulate: (*target).simulateWrite, verify: (*verification).records,
		resultFields: recordFields, callsPerHundred: 2, changesRecord: true,
	},
	config.Associate: {
		plan: (*planner).planLinks, perform: (*pass).link, simulate: (*target).simulateWrite, verify: (*verification).links,
		resultFields: recordFields, callsPerHundred: 2, changesRecord: true,
	},
	config.Find: {
		perform: (*pass).find, simulate: (*target).simulateFind,
		resultFields: findFields, callsPerHundred: 2, onlyFeedsSteps: true,
	},
	config.SubmitForm: {
		plan: (*planner).planForm, perform: (*pass).submit, simulate: (*target).simulateWrite,
		resultFields: fields(), callsPerHundred: 100, skippedIfMuted: true,
	},
	config.Post:   sendAction,
	config.Notify: sendAction,
	config.Plugin: {
		plan: (*planner).planRequest, perform: (*pass).deliver, simulate: (*target).simulatePlugin,
		onlyFeedsSteps: true, skippedIfMuted: true,
	},
	config.Transform: {
		plan: (*planner).planTransform, resultFields: transformFields, onlyFeedsSteps: true,
	},
	config.Skip: {
		plan: (*planner).planSkip, resultFields: fields(),
	},
}

// The entries that several actions share.
var (
	writeAction = action{
		plan: (*planner).planWrite, perform: (*pass).write, simulate: (*target).simulateWrite, verify: (*verification).records,
		resultFields: recordFields, callsPerHundred: 2, changesRecord: true,
	}
	sendAction = action{
		plan: (*planner).planRequest, perform: (*pass).deliver, simulate: (*target).simulateSend,
		resultFields: fields("status", "body"), skippedIfMuted: true,
	}
)

// actionOf returns the entry of a step's action. It is the zero action for an
// unknown one, which package config refuses before anything runs.
func actionOf(step *config.Step) action { return actions[step.Action.Verb()] }

// recordFields are the fields that target.result gives for an action that changes a record.
var recordFields = fields("id", "identity", "created", "changed")

// fields returns a resultFields function for a fixed list, which may be empty.
func fields(names ...string) func(*config.Step) []string {
	return func(*config.Step) []string { return append([]string{}, names...) }
}

func transformFields(step *config.Step) []string { return slices.Sorted(maps.Keys(step.Fields)) }

func findFields(step *config.Step) []string {
	if len(step.Links) > 0 {
		return []string{"found", "id", "properties", "links"}
	}
	return []string{"found", "id", "properties"}
}
