// Package expr holds all use of CEL, the language of a config's expressions. Start at Compile
// and Program.Eval. value.go converts between users' JSON and CEL's values, and number.go
// replaces CEL's arithmetic with an exact one, so that prices and long ids keep their digits.
// meter.go has a program pay for its work beforehand, at the prices in prices.go, out of the
// event's budget (budget.go).
package expr

import (
	"errors"
	"fmt"
	"strings"
	"sync"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/ext"
	"cel.dev/cel-go/interpreter"
)

const maxSourceLength = 10_000

// ErrAbsent means that an expression read a key which its data does not have.
var ErrAbsent = errors.New("no such key")

// ErrNotCEL means that a source cannot be parsed, or names something that does not exist.
var ErrNotCEL = errors.New("is no CEL expression")

// Scope is what an expression can read.
type Scope struct {
	Event, Data, Steps, Item Value
	// Budget is that of the event. If it is nil, each evaluation has a full one.
	Budget *Budget
}

// activation gives CEL the variables of a scope.
type activation struct{ Scope }

func (*activation) Parent() interpreter.Activation { return nil }

func (a *activation) ResolveName(name string) (any, bool) {
	switch name {
	case "event":
		return a.Event.cel(), true
	case "data":
		return a.Data.cel(), true
	case "steps":
		return a.Steps.cel(), true
	case "item":
		return a.Item.cel(), true
	}
	return a.Budget, name == budgetName
}

// Program is a compiled expression. It is safe for concurrent use.
type Program struct {
	checked *cel.Ast
	program cel.Program
}

// environments holds CEL's environment for each value of underEach. Only the one for true
// declares item.
var environments = sync.OnceValue(func() map[bool]*cel.Env {
	object := cel.MapType(cel.StringType, cel.DynType)
	plain, err := cel.NewEnv(append(numberFunctions(),
		cel.Variable("event", object), cel.Variable("data", cel.DynType), cel.Variable("steps", object),
		cel.OptionalTypes(), ext.Strings(), cel.ParserExpressionSizeLimit(maxSourceLength),
	)...)
	if err != nil {
		panic(err)
	}
	underEach, err := plain.Extend(cel.Variable("item", cel.DynType))
	if err != nil {
		panic(err)
	}
	return map[bool]*cel.Env{false: plain, true: underEach}
})

// Compile checks an expression. Only under each may it read item.
func Compile(source string, underEach bool) (*Program, error) {
	env := environments()[underEach]
	tree, issues := env.Parse(source)
	if issues.Err() != nil {
		return nil, syntaxError(issues.Errors()[0])
	}
	useExactOperators(tree.NativeRep())
	tree, issues = env.Check(tree)
	if issues.Err() != nil {
		return nil, typeError(issues.Errors()[0])
	}
	program, err := metered(env, tree)
	return &Program{checked: tree, program: program}, err
}

// syntaxError leaves out the parser's list of all the tokens that it would have taken.
func syntaxError(issue *cel.Error) error {
	message, _, _ := strings.Cut(strings.TrimPrefix(issue.Message, "Syntax error: "), " expecting ")
	return fmt.Errorf("%w (%.100s, column %d)", ErrNotCEL, message, issue.Location.Column()+1)
}

func typeError(issue *cel.Error) error {
	message, _, _ := strings.Cut(issue.Message, " (in container")
	switch name, undeclared := strings.CutPrefix(message, "undeclared reference to "); {
	case name == "'item'":
		return errors.New("item can be read only under each")
	case undeclared:
		return fmt.Errorf("%w (nothing is called %.100s)", ErrNotCEL, name)
	}
	return fmt.Errorf("%.300s (column %d)", message, issue.Location.Column()+1)
}

// Selects lists the fields that the expression reads of a path such as steps or steps.save.
func (p *Program) Selects(path string) []string {
	var fields []string
	for _, e := range ast.MatchDescendants(ast.NavigateAST(p.checked.NativeRep()), ast.KindMatcher(ast.SelectKind)) {
		if selection := e.AsSelect(); pathOf(selection.Operand()) == path {
			fields = append(fields, selection.FieldName())
		}
	}
	return fields
}

func pathOf(e ast.Expr) string {
	if e.Kind() == ast.SelectKind {
		return pathOf(e.AsSelect().Operand()) + "." + e.AsSelect().FieldName()
	}
	return e.AsIdent()
}

// MayBeBool is false if the expression can be seen never to give true or false.
func (p *Program) MayBeBool() bool { return p.mayBe(types.BoolKind) }

// MayBeList is false if the expression can be seen never to give a list.
func (p *Program) MayBeList() bool { return p.mayBe(types.ListKind) }

func (p *Program) mayBe(kind types.Kind) bool {
	gives := p.checked.OutputType().Kind()
	return gives == kind || gives == types.DynKind
}

// Eval evaluates the expression. It fails with ErrTooCostly before it would exceed the scope's budget.
func (p *Program) Eval(s Scope) (Value, error) {
	if s.Budget == nil {
		s.Budget = new(Budget)
	}
	s.Budget.beforeExpression = s.Budget.spent
	result, _, err := p.program.Eval(&activation{s})
	if _, refused := errors.AsType[interpreter.EvalCancelledError](err); refused {
		s.Budget.refusals++
		return Value{}, ErrTooCostly
	}
	if err != nil {
		// CEL has no type for this error.
		if key, missing := strings.CutPrefix(err.Error(), ErrAbsent.Error()); missing {
			return Value{}, fmt.Errorf("%w%.300s", ErrAbsent, key)
		}
		return Value{}, fmt.Errorf("%.300s", err.Error()) // it may quote a value of any length
	}
	if optional, ok := result.(*types.Optional); ok {
		if !optional.HasValue() {
			return Value{}, ErrAbsent
		}
		result = optional.GetValue()
	}
	return Value{result}, nil
}

// Cache compiles each expression once. The zero Cache is ready, and safe for concurrent use.
type Cache struct {
	programs sync.Map
}

// Compile is Compile, remembered.
func (c *Cache) Compile(source string, underEach bool) (*Program, error) {
	type key struct {
		source    string
		underEach bool
	}
	if cached, ok := c.programs.Load(key{source, underEach}); ok {
		return cached.(*Program), nil
	}
	program, err := Compile(source, underEach)
	if err == nil {
		c.programs.Store(key{source, underEach}, program)
	}
	return program, err
}
