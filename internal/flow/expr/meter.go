package expr

import (
	"fmt"
	"slices"
	"strings"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/functions"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/overloads"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/interpreter"
)

// This file makes a program pay its Budget before each piece of work. CEL's own cost limit will not
// do: it charges a call after it has run, and counts a call on untyped data as one operation.

// budgetName is the variable that holds the Budget. No source can name it.
const budgetName = "@budget"

// tollName is the function that stands for a toll in the syntax tree.
const tollName = "@toll"

// A toll charges for a value on its way to work that is no call, such as a loop's next round.
type toll func(*Budget, ref.Val)

// metered builds the program of a checked expression. It changes the tree.
func metered(env *cel.Env, checked *cel.Ast) (cel.Program, error) {
	tree := checked.NativeRep()
	appendInPlace(tree)
	tree, tolls := addTolls(tree)
	return env.PlanProgram(tree, cel.CustomDecoratorV2(func(node interpreter.InterpretableV2) (interpreter.InterpretableV2, error) {
		switch node := node.(type) {
		case interpreter.InterpretableConstructor:
			return tolled{node.ID(), node, literalToll(node.Type(), len(node.InitVals()))}, nil
		case interpreter.InterpretableCall:
			if node.Function() == tollName {
				return tolled{node.ID(), node.Args()[0], tolls[node.ID()]}, nil
			}
			if !slices.Contains(freeFunctions, node.Function()) {
				return newPricedCall(env, node)
			}
		}
		return node, nil
	}))
}

// appendInPlace gives map and filter CEL's own + back, with which alone they append to one list
// instead of making a new one for each item.
func appendInPlace(tree *ast.AST) {
	ast.PostOrderVisit(tree.Expr(), ast.NewExprVisitor(func(e ast.Expr) {
		args := e.AsCall().Args()
		if e.AsCall().FunctionName() == exactPrefix+operators.Add && strings.HasPrefix(args[0].AsIdent(), "@") && args[1].Kind() == ast.ListKind {
			e.SetKindCase(ast.NewExprFactory().NewCall(e.ID(), operators.Add, args...))
			tree.SetReference(e.ID(), ast.NewFunctionReference(overloads.AddList))
		}
	}))
}

// addTolls puts tolls into the tree and one around it. It returns the new tree, and the tolls by their nodes' ids.
func addTolls(tree *ast.AST) (*ast.AST, map[int64]toll) {
	factory, nextID, tolls := ast.NewExprFactory(), ast.MaxID(tree), map[int64]toll{}
	behind := func(t toll, e ast.Expr) ast.Expr {
		nextID++
		tolls[nextID] = t
		return factory.NewCall(nextID, tollName, e)
	}
	asKey := func(e ast.Expr) ast.Expr {
		if e.Kind() == ast.LiteralKind {
			return e
		}
		return behind((*Budget).payForKey, e)
	}
	// Evaluation goes on after an error in a condition, so one expression can make a million of them.
	asCondition := func(e ast.Expr) ast.Expr {
		if e.Kind() == ast.IdentKind {
			return e
		}
		return behind((*Budget).payForError, e)
	}
	ast.PostOrderVisit(tree.Expr(), ast.NewExprVisitor(func(e ast.Expr) {
		switch e.Kind() {
		case ast.ComprehensionKind:
			loop := e.AsComprehension()
			round := nodeCost.times(countNodes(loop.LoopCondition()) + countNodes(loop.LoopStep()))
			condition := behind(func(b *Budget, _ ref.Val) { b.spend(round) }, loop.LoopCondition())
			over := behind((*Budget).payToMeasure, loop.IterRange()) // CEL asks for its size, even if it is a text
			e.SetKindCase(factory.NewComprehension(e.ID(), over, loop.IterVar(), loop.AccuVar(), loop.AccuInit(), condition, loop.LoopStep(), loop.Result()))
		case ast.CallKind:
			name, args := e.AsCall().FunctionName(), slices.Clone(e.AsCall().Args())
			switch name {
			case operators.Index, operators.OptIndex:
				args[1] = asKey(args[1])
			case operators.LogicalAnd, operators.LogicalOr:
				args[0], args[1] = asCondition(args[0]), asCondition(args[1])
			case operators.Conditional:
				args[0] = asCondition(args[0])
			default:
				return
			}
			e.SetKindCase(factory.NewCall(e.ID(), name, args...))
		case ast.ListKind:
			items, optional := slices.Clone(e.AsList().Elements()), e.AsList().OptionalIndices()
			for _, i := range optional {
				items[i] = behind((*Budget).payForOptional, items[i])
			}
			e.SetKindCase(factory.NewList(e.ID(), items, optional))
		case ast.MapKind:
			entries := slices.Clone(e.AsMap().Entries())
			for i, entry := range entries {
				pair := entry.AsMapEntry()
				value := pair.Value()
				key := asKey(pair.Key())
				if pair.IsOptional() {
					key, value = behind((*Budget).payForFormat, key), behind((*Budget).payForOptional, value)
				}
				entries[i] = factory.NewMapEntry(entry.ID(), key, value, pair.IsOptional())
			}
			e.SetKindCase(factory.NewMap(e.ID(), entries))
		case ast.StructKind: // such as google.protobuf.ListValue{values: data}, which copies its fields
			fields := slices.Clone(e.AsStruct().Fields())
			for i, entry := range fields {
				field := entry.AsStructField()
				fields[i] = factory.NewStructField(entry.ID(), field.Name(), behind((*Budget).payForFormat, field.Value()), field.IsOptional())
			}
			e.SetKindCase(factory.NewStruct(e.ID(), e.AsStruct().TypeName(), fields))
		default:
		}
	}))
	once := evalCost.plus(nodeCost.times(countNodes(tree.Expr())))
	whole := behind(func(b *Budget, result ref.Val) {
		b.spend(once)
		b.payForResult(result)
	}, tree.Expr())
	return ast.NewCheckedAST(ast.NewAST(whole, tree.SourceInfo()), tree.TypeMap(), tree.ReferenceMap()), tolls
}

// countNodes is the most nodes that evaluating e visits, with each loop in it going round once.
// A long name or text counts as several, since it may be hashed.
func countNodes(e ast.Expr) (n int) {
	ast.PostOrderVisit(e, ast.NewExprVisitor(func(e ast.Expr) {
		text, _ := e.AsLiteral().(types.String)
		n += 1 + (len(text)+len(e.AsIdent())+len(e.AsSelect().FieldName()))/256
	}))
	return n
}

func budgetOf(frame *interpreter.ExecutionFrame) *Budget {
	budget, _ := frame.ResolveName(budgetName)
	return budget.(*Budget)
}

// tolled is a node whose value pays a toll.
type tolled struct {
	id   int64
	node interpreter.InterpretableV2
	toll toll
}

func (t tolled) ID() int64 { return t.id }

func (t tolled) Eval(vars interpreter.Activation) ref.Val {
	return interpreter.EvalActivation(vars, t.Exec)
}

func (t tolled) Exec(frame *interpreter.ExecutionFrame) ref.Val {
	value := t.node.Exec(frame)
	t.toll(budgetOf(frame), value)
	return value
}

// maxOperands is the most that any function takes: text.replace(old, new, n).
const maxOperands = 4

// operands are a call's values, its receiver first. Those that it does not have are nil.
type operands [maxOperands]ref.Val

// pricedCall is a call that evaluates its operands, pays, and only then runs its function.
type pricedCall struct {
	id      int64
	name    string
	args    []interpreter.InterpretableV2
	price   price
	binding *functions.Overload
}

func newPricedCall(env *cel.Env, call interpreter.InterpretableCall) (*pricedCall, error) {
	bindings, err := env.Functions()[call.Function()].Bindings()
	if err != nil {
		return nil, fmt.Errorf("bind %s: %w", call.Function(), err)
	}
	// The overload is known only if the operands' types are. The function's own binding finds it otherwise.
	for _, name := range []string{call.OverloadID(), call.Function()} {
		if i := slices.IndexFunc(bindings, func(b *functions.Overload) bool { return b.Operator == name }); i >= 0 {
			return &pricedCall{call.ID(), call.Function(), call.Args(), priceOf(call.Function()), bindings[i]}, nil
		}
	}
	return nil, fmt.Errorf("%s cannot be called", call.Function())
}

func (c *pricedCall) ID() int64 { return c.id }

func (c *pricedCall) Eval(vars interpreter.Activation) ref.Val {
	return interpreter.EvalActivation(vars, c.Exec)
}

func (c *pricedCall) Exec(frame *interpreter.ExecutionFrame) ref.Val {
	var args operands
	for i, arg := range c.args {
		if args[i] = arg.Exec(frame); types.IsError(args[i]) {
			return args[i]
		}
	}
	budget := budgetOf(frame)
	c.price(budget, args)
	return c.run(budget, args)
}

func (c *pricedCall) run(budget *Budget, args operands) ref.Val {
	switch f := c.binding; {
	case f.OperandTrait != 0 && !args[0].Type().HasTrait(f.OperandTrait):
		return types.NewErr("no such overload: %s", c.name)
	case c.name == overloads.Matches:
		return budget.match(args[0], args[1])
	case len(c.args) == 1 && f.Unary != nil:
		return f.Unary(args[0])
	case len(c.args) == 2 && f.Binary != nil:
		return f.Binary(args[0], args[1])
	default:
		return f.Function(slices.Clone(args[:len(c.args)])...)
	}
}
