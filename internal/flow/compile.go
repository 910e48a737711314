package flow

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"spokesync/internal/config"
	"spokesync/internal/flow/expr"
	"spokesync/internal/problem"
)

// Faults compiles every expression of a config, and returns what is wrong with them by their
// path in the config, such as flows[0].steps[1].when.
func Faults(cfg *config.Config) problem.Fields {
	k := &compiler{faults: problem.Fields{}}
	for _, e := range cfg.Entities {
		// Whether an entity may read item and steps depends on the step that uses it, so
		// that is checked with each step, in checkEntityExpression.
		anywhere := exprSite{compiler: k, underEach: true, anyStep: true}
		anywhere.check(cfg.EntityPath(e.Name)+".identity.value", e.Identity.Value)
		anywhere.checkAll(cfg.EntityPath(e.Name)+".fields", e.Fields)
	}
	for i, f := range cfg.Flows {
		for j := range f.Steps {
			k.step(cfg, config.StepPath(i, j), &f.Steps[j], f.Steps[:j])
		}
	}
	return k.faults
}

type compiler struct {
	programs expr.Cache
	faults   problem.Fields
}

// step checks the expressions of one step, and those of its entity that it evaluates.
func (k *compiler) step(cfg *config.Config, path string, step *config.Step, earlier []config.Step) {
	s := exprSite{compiler: k, earlier: earlier}
	if program := s.checkFor(path+".when", step.When, conditionAdvice); program != nil && !program.MayBeBool() {
		k.faults.Add(path+".when", "must give true or false: "+conditionAdvice)
	}
	s.checkList(path+".each", step.Each)
	s.underEach = step.Each != ""
	s.checkList(path+".ids", step.IDs)
	s.check(path+".identity", step.Identity)
	s.checkRequest(path, step)
	s.checkAll(path+".fields", step.Fields)
	s.checkAll(path+".context", step.Context)

	e, ok := cfg.Entity(step.Entity)
	if !ok {
		return
	}
	if step.Identity == "" {
		s.checkEntityExpression(path, cfg.EntityPath(e.Name)+".identity.value", e.Identity.Value)
	}
	for _, name := range slices.Sorted(maps.Keys(e.Fields)) {
		if _, replaced := step.Fields[name]; step.Action.Fills() && !replaced {
			s.checkEntityExpression(path, cfg.EntityPath(e.Name)+".fields."+name, e.Fields[name])
		}
	}
}

// exprSite is a place in the config where expressions stand. It decides what they may read:
// item if underEach is set, and the results of the earlier steps, or of any if anyStep is set.
type exprSite struct {
	*compiler
	underEach bool
	earlier   []config.Step
	anyStep   bool
}

func (s exprSite) compile(source config.Expression) (*expr.Program, error) {
	program, err := s.programs.Compile(string(source), s.underEach)
	if err != nil {
		return nil, err
	}
	for _, field := range program.Selects("event") {
		if field == "data" {
			return nil, errors.New("event has no field data: write data in place of event.data")
		} else if !slices.Contains(eventFields, field) {
			return nil, noSuchField("event", field, eventFields)
		}
	}
	if s.anyStep {
		return program, nil
	}
	return program, s.checkSteps(program)
}

// checkSteps refuses an expression that reads a step, or a field of its result, that does not
// exist. At run time a field with such an expression would count as absent, and its property
// would silently go unwritten.
func (s exprSite) checkSteps(program *expr.Program) error {
	for _, id := range program.Selects("steps") {
		i := slices.IndexFunc(s.earlier, func(step config.Step) bool { return step.ID == id })
		if i < 0 {
			return fmt.Errorf("steps.%s is no earlier step of this flow", id)
		}
		known := knownResultFields(&s.earlier[i])
		for _, field := range program.Selects("steps." + id) {
			if known != nil && !slices.Contains(known, field) {
				return noSuchField("steps."+id, field, known)
			}
		}
		for _, name := range program.Selects("steps." + id + ".links") {
			if step := s.earlier[i]; step.Action == config.Find && !slices.Contains(step.Links, name) {
				return noSuchField("steps."+id+".links", name, step.Links)
			}
		}
	}
	return nil
}

// knownResultFields lists the fields of a step's result, or returns nil if they are
// known only at run time. Under each the result is a list, and has no fields to check.
func knownResultFields(step *config.Step) []string {
	entry, known := actions[step.Action.Verb()]
	if !known {
		entry = writeAction // package config reports the action, which is most often a misspelt write
	}
	if entry.resultFields == nil || step.Each != "" {
		return nil
	}
	return entry.resultFields(step)
}

func noSuchField(of, field string, known []string) error {
	if len(known) == 0 {
		return fmt.Errorf("%s has no result", of)
	}
	return fmt.Errorf("%s has no field %s; the nearest is %s, of %s", of, field, config.Nearest(field, known), strings.Join(known, ", "))
}

// checkFor compiles an expression and notes any fault under path, with advice if the source is
// not CEL at all. It returns nil for an expression that is empty or faulty.
func (s exprSite) checkFor(path string, source config.Expression, advice string) *expr.Program {
	if source == "" {
		return nil
	}
	program, err := s.compile(source)
	if err == nil {
		return program
	}
	if errors.Is(err, expr.ErrNotCEL) {
		err = fmt.Errorf("%w: %s", err, advice)
	}
	s.faults.Add(path, err.Error())
	return nil
}

func (s exprSite) check(path string, source config.Expression) {
	if mistakenForNumber.MatchString(string(source)) {
		s.faults.Add(path, "would be reckoned as a number: "+valueAdvice(source))
	} else {
		s.checkFor(path, source, valueAdvice(source))
	}
}

func (s exprSite) checkList(path string, source config.Expression) {
	if program := s.checkFor(path, source, listAdvice); program != nil && !program.MayBeList() {
		s.faults.Add(path, "must give a list: "+listAdvice)
	}
}

func (s exprSite) checkAll(path string, sources map[string]config.Expression) {
	for name, source := range sources {
		if source == "" {
			s.faults.Add(path+"."+name, "is empty: give an expression, or null to clear it")
		}
		s.check(path+"."+name, source)
	}
}

// checkEntityExpression checks that an expression of an entity can be evaluated in this step.
// It may be valid in itself and still read item in a step without each, or a step that comes
// later.
func (s exprSite) checkEntityExpression(stepPath, path string, source config.Expression) {
	if _, faulty := s.faults[path]; faulty || source == "" {
		return
	}
	if _, err := s.compile(source); err != nil {
		s.faults.Add(stepPath+".entity", fmt.Sprintf("%s does not fit this step: %v", path, err))
	}
}
