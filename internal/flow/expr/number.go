package expr

import (
	"cmp"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
)

// decimal is a double that remembers how it was written, so that 19.90 and an
// id of thirty digits come out as they went in.
type decimal struct {
	types.Double
	digits string
}

func number(digits string) ref.Val {
	if whole, err := strconv.ParseInt(digits, 10, 64); err == nil {
		return types.Int(whole)
	}
	return newDecimal(digits)
}

func newDecimal(digits string) decimal {
	nearest, _ := strconv.ParseFloat(digits, 64) // out of range, it is an infinity
	return decimal{types.Double(nearest), digits}
}

func (d decimal) ConvertToType(t ref.Type) ref.Val {
	switch t {
	case types.StringType:
		return types.String(d.digits)
	case types.DoubleType:
		return d
	}
	return d.Double.ConvertToType(t)
}

func (d decimal) Equal(other ref.Val) ref.Val { return equal(d, other) }

func (d decimal) Negate() ref.Val {
	if d.digits[0] == '-' {
		return newDecimal(d.digits[1:])
	}
	return newDecimal("-" + d.digits)
}

// digitsOf spells a number, and reports whether v is one that JSON can hold.
func digitsOf(v ref.Val) (string, bool) {
	switch v := v.(type) {
	case decimal:
		return v.digits, true
	case types.Int:
		return strconv.FormatInt(int64(v), 10), true
	case types.Uint:
		return strconv.FormatUint(uint64(v), 10), true
	case types.Double:
		digits := strconv.FormatFloat(float64(v), 'f', -1, 64)
		return digits, boundedNumber.MatchString(digits)
	}
	return "", false
}

// boundedNumber matches the numbers that exact arithmetic is used for. It leaves out one such
// as 1e999999999, which would take minutes to write out.
var boundedNumber = regexp.MustCompile(`^-?\d{1,400}(\.\d{1,400})?([eE][+-]?\d{1,2})?$`)

func toRat(v ref.Val) (*big.Rat, bool) {
	digits, ok := digitsOf(v)
	if !ok || !boundedNumber.MatchString(digits) {
		return nil, false
	}
	return new(big.Rat).SetString(digits)
}

// bothToRat converts two numbers to exact fractions. It reports false if either is not a
// number, and for two ints, which keep CEL's own arithmetic.
func bothToRat(a, b ref.Val) (x, y *big.Rat, ok bool) {
	if a.Type() == types.IntType && b.Type() == types.IntType {
		return nil, nil, false
	}
	x, aIsNumber := toRat(a)
	y, bIsNumber := toRat(b)
	return x, y, aIsNumber && bIsNumber
}

func isFraction(v ref.Val) bool { return v.Type() == types.DoubleType }

// nearest returns the double that is nearest to a number, and whether v is a number at all.
func nearest(v ref.Val) (types.Double, bool) {
	switch v := v.(type) {
	case decimal:
		return v.Double, true
	case types.Double:
		return v, true
	case types.Int:
		return types.Double(v), true
	case types.Uint:
		return types.Double(v), true
	}
	return 0, false
}

// needsExactOrder reports whether two numbers are too close for their doubles to tell their order.
func needsExactOrder(a, b ref.Val) bool {
	if !isFraction(a) && !isFraction(b) {
		return false
	}
	x, aIsNumber := nearest(a)
	y, bIsNumber := nearest(b)
	return aIsNumber && bIsNumber && x == y && (!isShort(a) || !isShort(b))
}

// isShort reports whether no other short number shares v's double, which holds 15 digits.
func isShort(v ref.Val) bool {
	if d, ok := v.(decimal); ok {
		return len(d.digits) <= 15 && !strings.ContainsAny(d.digits, "eE")
	}
	x, _ := nearest(v)
	return max(x, -x) < 1e15
}

// compareNumbers orders two numbers of which at least one is a fraction. It reports false for any
// other two values, which CEL compares rightly itself.
func compareNumbers(a, b ref.Val) (order int, ok bool) {
	if !isFraction(a) && !isFraction(b) {
		return 0, false
	}
	if needsExactOrder(a, b) {
		x, y, ok := bothToRat(a, b)
		if !ok {
			return 0, false
		}
		return x.Cmp(y), true
	}
	x, aIsNumber := nearest(a)
	y, bIsNumber := nearest(b)
	return cmp.Compare(x, y), aIsNumber && bIsNumber && !math.IsNaN(float64(x)) && !math.IsNaN(float64(y))
}

// maxPlaces is where a fraction that never ends is cut.
const maxPlaces = 16

func fromRat(r *big.Rat) ref.Val {
	places, ends := r.FloatPrec()
	if !ends {
		places = maxPlaces
	}
	return newDecimal(r.FloatString(places))
}

// exactOperators replace CEL's, which refuse 3 * 19.9 and make 3.0 * 19.9 into 59.699999999999996.
var exactOperators = map[string]struct {
	gives *cel.Type
	apply func(a, b ref.Val) ref.Val
}{
	operators.Add:           {cel.DynType, arithmetic((*big.Rat).Add, add)},
	operators.Subtract:      {cel.DynType, arithmetic((*big.Rat).Sub, traits.Subtractor.Subtract)},
	operators.Multiply:      {cel.DynType, arithmetic((*big.Rat).Mul, traits.Multiplier.Multiply)},
	operators.Divide:        {cel.DynType, divide},
	operators.Less:          {cel.BoolType, ordering(func(order int) bool { return order < 0 })},
	operators.LessEquals:    {cel.BoolType, ordering(func(order int) bool { return order <= 0 })},
	operators.Greater:       {cel.BoolType, ordering(func(order int) bool { return order > 0 })},
	operators.GreaterEquals: {cel.BoolType, ordering(func(order int) bool { return order >= 0 })},
	operators.Equals:        {cel.BoolType, equal},
	operators.NotEquals:     {cel.BoolType, func(a, b ref.Val) ref.Val { return types.Bool(equal(a, b) != types.True) }},
}

const exactPrefix = "@exact"

func numberFunctions() []cel.EnvOption {
	functions := []cel.EnvOption{
		cel.Function("round", cel.Overload("round", []*cel.Type{cel.DynType, cel.IntType}, cel.DynType, cel.BinaryBinding(round))),
	}
	for operator, exact := range exactOperators {
		name := exactPrefix + operator
		functions = append(functions, cel.Function(name, cel.Overload(name, []*cel.Type{cel.DynType, cel.DynType}, exact.gives, cel.BinaryBinding(exact.apply))))
	}
	return functions
}

// useExactOperators rewrites a parsed expression to call exactOperators in place of CEL's own.
func useExactOperators(tree *ast.AST) {
	factory := ast.NewExprFactory()
	ast.PostOrderVisit(tree.Expr(), ast.NewExprVisitor(func(e ast.Expr) {
		if _, replaced := exactOperators[e.AsCall().FunctionName()]; replaced {
			e.SetKindCase(factory.NewCall(e.ID(), exactPrefix+e.AsCall().FunctionName(), e.AsCall().Args()...))
		}
	}))
}

func mismatch(a, b ref.Val) ref.Val {
	return types.NewErr("the operator does not take %s and %s; convert one with string(), int() or double()", a.Type().TypeName(), b.Type().TypeName())
}

func arithmetic[T any](exact func(z, x, y *big.Rat) *big.Rat, standard func(T, ref.Val) ref.Val) func(a, b ref.Val) ref.Val {
	return func(a, b ref.Val) ref.Val {
		if x, y, ok := bothToRat(a, b); ok {
			return fromRat(exact(x, x, y))
		}
		operand, ok := a.(T)
		if !ok {
			return mismatch(a, b)
		}
		result := standard(operand, b)
		if err, failed := result.(*types.Err); failed && err.Error() == "no such overload" {
			return mismatch(a, b)
		}
		return result
	}
}

// add is CEL's + with a limit on the length of the text or list that it makes.
func add(a traits.Adder, b ref.Val) ref.Val {
	sum := a.Add(b)
	var size int
	switch sum := sum.(type) {
	case types.String:
		size = len(sum)
	case traits.Sizer:
		size = int(sum.Size().(types.Int))
	}
	if size > maxJoined {
		return types.NewErr("+ joins at most %d bytes or items", maxJoined)
	}
	if list, ok := sum.(traits.Lister); ok {
		// CEL's sum only points at its two parts, so each + would make every later read slower.
		items := make([]ref.Val, 0, size)
		eachItem(list, func(item ref.Val) { items = append(items, item) })
		return types.NewRefValList(types.DefaultTypeAdapter, items)
	}
	return sum
}

// maxJoined is the longest text that HubSpot takes.
const maxJoined = 65_536

func divide(a, b ref.Val) ref.Val {
	if divisor, ok := nearest(b); ok && divisor == 0 {
		return types.NewErr("division by zero")
	}
	return arithmetic((*big.Rat).Quo, traits.Divider.Divide)(a, b)
}

func ordering(holds func(order int) bool) func(a, b ref.Val) ref.Val {
	return func(a, b ref.Val) ref.Val {
		if order, ok := compareNumbers(a, b); ok {
			return types.Bool(holds(order))
		}
		if comparer, ok := a.(traits.Comparer); ok {
			if order, ok := comparer.Compare(b).(types.Int); ok {
				return types.Bool(holds(int(order)))
			}
		}
		return mismatch(a, b)
	}
}

func equal(a, b ref.Val) ref.Val {
	if order, ok := compareNumbers(a, b); ok {
		return types.Bool(order == 0)
	}
	if d, ok := a.(decimal); ok {
		a = d.Double
	}
	return types.Equal(a, b)
}

// round rounds halves away from zero, and keeps trailing zeros.
func round(v, places ref.Val) ref.Val {
	exact, ok := toRat(v)
	if n := places.(types.Int); ok && n >= 0 && n <= maxPlaces {
		return number(exact.FloatString(int(n)))
	}
	return types.NewErr("round takes a number, and from 0 to %d places", maxPlaces)
}
