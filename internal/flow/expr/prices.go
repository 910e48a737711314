package expr

import (
	"strings"

	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
)

// A price pays for a call before it runs. One that walks through values pays as it goes, so that
// the walk itself ends with the budget: a short expression can nest one list a billion times over.
type price func(*Budget, operands)

var (
	// nodeCost is for one node of an expression: a name, a field, an operator.
	nodeCost = cost{work: 40, memory: 4}
	// evalCost is for starting an expression.
	evalCost = cost{work: 1000, memory: 64}
	// errorCost is for an error that evaluation goes on after.
	errorCost = cost{work: 1500, memory: 384}
	// visitCost is for one item of a list that is searched or compared.
	visitCost = cost{work: 35}
	// lookupCost is for one entry of a map.
	lookupCost = cost{work: 200, memory: 48}
	// itemCost is for one item of a new list.
	itemCost = cost{work: 100, memory: 48}
	// writtenCost is for one value that is written out, besides its text.
	writtenCost = cost{work: 400, memory: 96}
	// zoneCost is for a time zone, which is read from its file each time.
	zoneCost = cost{work: 40_000, memory: 9000}

	// These are for one byte of text.
	countedByte   = cost{work: 2}
	copiedByte    = cost{work: 1, memory: 1}
	writtenByte   = cost{work: 6, memory: 3}
	rewrittenByte = cost{work: 15, memory: 6}
	quotedByte    = cost{work: 40, memory: 24}
)

// freeFunctions take no longer for a large value than for a small one, so nodeCost covers them.
// CEL's own + is left only in map and filter, where it appends one item.
var freeFunctions = []string{
	operators.NotStrictlyFalse, operators.LogicalNot, operators.Add, "type", "dyn",
	"optional.of", "optional.ofNonZeroValue", "optional.none", "value", "or", "orValue", "first", "last",
}

func priceOf(function string) price {
	switch strings.TrimPrefix(function, exactPrefix) {
	case operators.Equals, operators.NotEquals:
		return func(b *Budget, args operands) { b.payForEqual(args[0], args[1]) }
	case operators.Less, operators.LessEquals, operators.Greater, operators.GreaterEquals:
		return func(b *Budget, args operands) { b.payForOrder(args[0], args[1]) }
	case operators.Add, operators.Subtract, operators.Multiply, operators.Divide, operators.Modulo:
		return (*Budget).payForArithmetic
	case "round":
		return func(b *Budget, args operands) { b.spend(exactCost(args[0], args[1])) }
	case operators.In:
		return (*Budget).payForIn
	case "hasValue":
		return func(b *Budget, args operands) {
			if args[1] != nil {
				b.payForEqual(args[0], args[1])
			}
		}
	case "unwrapOpt", "optional.unwrap":
		return (*Budget).payForUnwrap
	case "size", "trim":
		return func(b *Budget, args operands) { b.payToMeasure(args[0]) }
	case "startsWith", "endsWith":
		return func(b *Budget, args operands) { b.spend(compareCost(args[0], args[1])) }
	case "contains":
		return func(b *Budget, args operands) { b.payForSearch(textOf(args[0]), textOf(args[1]), bytesComparedAtOnce) }
	case "indexOf", "lastIndexOf":
		return func(b *Budget, args operands) {
			b.spend(rewrittenByte.times(length(args[0]) + length(args[1])))
			b.payForSearch(textOf(args[0]), textOf(args[1]), 1)
		}
	case "charAt", "substring", "lowerAscii", "upperAscii", "reverse":
		return func(b *Budget, args operands) { b.spend(itemCost.plus(rewrittenByte.times(length(args[0])))) }
	case "replace":
		return (*Budget).payForReplace
	case "split":
		return (*Budget).payForSplit
	case "join":
		return (*Budget).payForJoin
	case "format":
		return func(b *Budget, args operands) {
			b.spend(rewrittenByte.times(length(args[0])).plus(clauseCost.times(strings.Count(textOf(args[0]), "%"))))
			b.payForFormat(args[1])
		}
	case "matches":
		return func(*Budget, operands) {} // match pays as it goes
	case "string", "bytes":
		return func(b *Budget, args operands) { b.spend(itemCost.plus(writtenByte.times(length(args[0])))) }
	case "getFullYear", "getMonth", "getDayOfYear", "getDayOfMonth", "getDate", "getDayOfWeek", "getHours", "getMinutes", "getSeconds", "getMilliseconds":
		return func(b *Budget, args operands) {
			if args[1] != nil {
				b.spend(zoneCost.plus(quotedByte.times(length(args[1]))))
			}
		}
	default: // such as int and timestamp, which read a text once and may quote it in an error
		return func(b *Budget, args operands) {
			b.spend(itemCost.plus(quotedByte.times(length(args[0]) + length(args[1]))))
		}
	}
}

// clauseCost is for one clause of a format. %.100f of a large number takes 400 characters.
var clauseCost = cost{work: 5000, memory: 1024}

func literalToll(of ref.Type, values int) toll {
	c := itemCost.times(2 + values)
	if of != types.ListType {
		c = itemCost.times(10 + values)
	}
	return func(b *Budget, _ ref.Val) { b.spend(c) }
}

func textOf(v ref.Val) string {
	text, _ := v.(types.String)
	return string(text)
}

// length is the bytes of a text or of a number's digits, and zero for anything else.
func length(v ref.Val) int {
	switch v := v.(type) {
	case types.String:
		return len(v)
	case types.Bytes:
		return len(v)
	case decimal:
		return len(v.digits)
	case types.Double:
		if size := max(v, -v); size != 0 && (size > 1e20 || size < 1e-20) {
			return 330 // written without an exponent
		}
		return 20
	}
	return 0
}

func sizeOf(v traits.Sizer) int { return int(v.Size().(types.Int)) }

// held is the value in an optional, or else v itself.
func held(v ref.Val) ref.Val {
	if optional, ok := v.(*types.Optional); ok && optional.HasValue() {
		return held(optional.GetValue())
	}
	return v
}

// folder adapts a function to traits.Folder.
type folder func(key, value any) bool

func (f folder) FoldEntry(key, value any) bool { return f(key, value) }

func eachItem(list traits.Lister, do func(ref.Val)) {
	types.ToFoldableList(list).Fold(folder(func(_, item any) bool {
		do(types.DefaultTypeAdapter.NativeToValue(item))
		return true
	}))
}

func eachEntry(object traits.Mapper, do func(key, value ref.Val)) {
	types.ToFoldableMap(object).Fold(folder(func(key, value any) bool {
		do(types.DefaultTypeAdapter.NativeToValue(key), types.DefaultTypeAdapter.NativeToValue(value))
		return true
	}))
}

// payForWhole pays for each value within v and each byte of their text. A byte costs perLevel
// more for each map that it lies in.
func (b *Budget) payForWhole(v ref.Val, perValue, perByte, perLevel cost) {
	v = held(v)
	b.spend(perValue.plus(perByte.times(length(v))))
	switch v := v.(type) {
	case traits.Lister:
		eachItem(v, func(item ref.Val) { b.payForWhole(item, perValue, perByte, perLevel) })
	case traits.Mapper:
		perValue, perByte := perValue.plus(perLevel.times(8)), perByte.plus(perLevel)
		eachEntry(v, func(key, value ref.Val) {
			b.payForWhole(key, perValue, perByte, perLevel)
			b.payForWhole(value, perValue, perByte, perLevel)
		})
	}
}

// payForResult pays for what is made of an expression's value: a property, a body, a call to HubSpot.
// Each is a copy, even if a thousand items all give the same text.
func (b *Budget) payForResult(v ref.Val) { b.payForWhole(v, writtenCost, writtenByte, cost{}) }

// payForFormat pays for writing v as text. The text of a map is copied again for each map around it.
func (b *Budget) payForFormat(v ref.Val) {
	b.payForWhole(v, writtenCost.times(2), rewrittenByte.times(2), writtenByte)
}

// payToMeasure pays for counting the characters of v, if it is a text.
func (b *Budget) payToMeasure(v ref.Val) { b.spend(countedByte.times(length(v))) }

func (b *Budget) payForError(v ref.Val) {
	if types.IsError(v) {
		b.spend(errorCost)
	}
}

// payForKey pays for hashing a map's key, or for the error that quotes a value which cannot be one.
func (b *Budget) payForKey(key ref.Val) {
	if text, isText := key.(types.String); isText {
		b.spend(compareCost(text, text))
	} else if _, isInt := key.(types.Int); !isInt {
		b.payForFormat(key)
	}
}

// bytesComparedAtOnce is how many bytes are compared or hashed in a nanosecond.
const bytesComparedAtOnce = 8

func compareCost(x, y ref.Val) cost {
	return cost{work: int64(min(length(x), length(y)) / bytesComparedAtOnce)}
}

// exactCost is for exact arithmetic, whose time grows with the square of the digits.
func exactCost(x, y ref.Val) cost {
	digits := 0
	for _, v := range []ref.Val{x, y} {
		digits += length(v)
		if d, ok := v.(decimal); ok && strings.ContainsAny(d.digits, "eE") {
			digits += 100
		}
	}
	counted := min(digits, 2000) // longer numbers are only read, and then left to floating point
	return cost{work: 5000, memory: 600}.plus(cost{work: 100, memory: 24}.times(digits)).plus(cost{work: 1}.times(counted * counted / 2))
}

func (b *Budget) payForOrder(x, y ref.Val) {
	if needsExactOrder(x, y) {
		b.spend(exactCost(x, y))
	}
	b.spend(visitCost.plus(compareCost(x, y)))
}

func (b *Budget) payForEqual(x, y ref.Val) {
	x, y = held(x), held(y)
	b.payForOrder(x, y)
	switch x := x.(type) {
	case traits.Lister:
		if y, ok := y.(traits.Lister); ok && sizeOf(x) == sizeOf(y) {
			for i := range types.Int(sizeOf(x)) {
				b.spend(itemCost)
				b.payForEqual(x.Get(i), y.Get(i))
			}
		}
	case traits.Mapper:
		if y, ok := y.(traits.Mapper); ok && sizeOf(x) == sizeOf(y) {
			eachEntry(x, func(key, value ref.Val) {
				b.spend(lookupCost.plus(compareCost(key, key).times(4)))
				if other, found := y.Find(key); found {
					b.payForEqual(value, other)
				}
			})
		}
	}
}

func (b *Budget) payForIn(args operands) {
	list, isList := args[1].(traits.Lister)
	if !isList {
		b.payForKey(args[0])
		return
	}
	switch wanted := args[0].(type) {
	case types.String, types.Int, types.Bool, types.Null:
		// No item can take longer than one that equals it, so the list need not be walked.
		b.spend(plainVisitCost.plus(compareCost(wanted, wanted)).times(sizeOf(list)))
	default:
		eachItem(list, func(item ref.Val) {
			b.spend(cost{work: 70, memory: 24})
			b.payForEqual(wanted, item)
		})
	}
}

// plainVisitCost is visitCost in a search for a text or a whole number.
var plainVisitCost = cost{work: 20}

func (b *Budget) payForArithmetic(args operands) {
	x, y := args[0], args[1]
	first, isList := x.(traits.Lister)
	second, areLists := y.(traits.Lister)
	switch {
	case isList && areLists:
		b.spend(itemCost.times(2 + sizeOf(first) + sizeOf(second)))
	case isFraction(x) || isFraction(y) || x.Type() == types.UintType || y.Type() == types.UintType:
		b.spend(exactCost(x, y))
	default:
		b.spend(cost{work: 60, memory: 16}.plus(copiedByte.times(length(x) + length(y))))
	}
}

func (b *Budget) payForUnwrap(args operands) {
	list, ok := args[0].(traits.Lister)
	if !ok {
		return
	}
	eachItem(list, func(item ref.Val) {
		b.spend(itemCost.times(2))
		b.payForOptional(item)
	})
}

// payForOptional pays for the error that quotes v, if v is not the optional that it should be.
func (b *Budget) payForOptional(v ref.Val) {
	if _, ok := v.(*types.Optional); !ok {
		b.payForFormat(v)
	}
}

// payForSearch pays for finding part in text, where all of it may be compared at each place that
// has its first byte.
func (b *Budget) payForSearch(text, part string, bytesAtOnce int) {
	b.spend(cost{work: 1}.times(len(text)))
	if part != "" && len(part) <= len(text) {
		b.spend(cost{work: 1}.times(strings.Count(text, part[:1]) * (8 + len(part)/bytesAtOnce)))
	}
}

// payToCount pays for the searches of replace or split, and counts what they will find: at most
// limit, if the call has one.
func (b *Budget) payToCount(text, part string, limit ref.Val) int {
	for range 3 { // once here, and twice in the function
		b.payForSearch(text, part, bytesComparedAtOnce)
	}
	found := strings.Count(text, part)
	if most, ok := limit.(types.Int); ok && most >= 0 {
		return min(found, int(most))
	}
	return found
}

func (b *Budget) payForReplace(args operands) {
	text := textOf(args[0])
	found := b.payToCount(text, textOf(args[1]), args[3])
	b.spend(itemCost.times(3).plus(visitCost.times(found)))
	if found > 0 {
		b.spend(copiedByte.times(len(text) + found*length(args[2])))
	}
}

func (b *Budget) payForSplit(args operands) {
	parts := 1 + b.payToCount(textOf(args[0]), textOf(args[1]), args[2])
	if most, ok := args[2].(types.Int); ok && int(most) > parts {
		parts = min(int(most), length(args[0])+1) // Go makes room for as many as are asked for
	}
	b.spend(itemCost.times(2 + parts))
}

func (b *Budget) payForJoin(args operands) {
	list, ok := args[0].(traits.Lister)
	if !ok {
		return
	}
	eachItem(list, func(item ref.Val) {
		b.spend(itemCost.plus(rewrittenByte.times(length(item) + length(args[1]))))
		if item.Type() != types.StringType {
			b.payForFormat(item) // the error quotes it
		}
	})
}
