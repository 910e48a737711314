package expr

import (
	"regexp"
	"regexp/syntax"
	"strings"
	"unicode"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
)

// The costs of a regular expression, which may itself come from an event.
var (
	patternByteCost = cost{work: 2000, memory: 600}
	// unicodeClassCost is for a class such as \pL, which stands for hundreds of ranges.
	unicodeClassCost = cost{work: 500_000, memory: 100_000}
	// foldedRangeCost is for a range beyond ASCII under (?i), which is gone through letter by letter.
	foldedRangeCost = cost{work: 15e6, memory: 50_000}
	instructionCost = cost{work: 1000, memory: 600}
	// matchStepCost is for one instruction on one byte of the text.
	matchStepCost = cost{work: 20}
)

// match is CEL's matches. It compiles a pattern once for the event, and pays before each stage.
func (b *Budget) match(text, source ref.Val) ref.Val {
	if text.Type() != types.StringType || source.Type() != types.StringType {
		return types.NewErr("no such overload: matches")
	}
	p, err := b.compilePattern(textOf(source))
	if err != nil {
		return types.WrapErr(err)
	}
	b.spend(matchStepCost.times(p.instructions * (1 + length(text))))
	return types.Bool(p.MatchString(textOf(text)))
}

func (b *Budget) compilePattern(source string) (pattern, error) {
	b.spend(countedByte.times(len(source)))
	if p, ok := b.patterns[source]; ok {
		return p, nil
	}
	b.spend(parseCost(source))
	tree, err := syntax.Parse(source, syntax.Perl)
	if err != nil {
		return pattern{}, err
	}
	instructions, ranges := programSize(tree)
	b.spend(instructionCost.times(instructions).plus(itemCost.times(ranges)))
	compiled, err := regexp.Compile(source)
	if err != nil {
		return pattern{}, err
	}
	if b.patterns == nil {
		b.patterns = map[string]pattern{}
	}
	b.patterns[source] = pattern{compiled, instructions}
	return b.patterns[source], nil
}

// foldsCase finds the flag i, as in (?i) or (?si:x).
var foldsCase = regexp.MustCompile(`\(\?[msU]*i`)

func parseCost(source string) cost {
	classes := strings.Count(source, `\p`) + strings.Count(source, `\P`)
	c := patternByteCost.times(1 + len(source)).plus(unicodeClassCost.times(classes))
	beyondASCII := strings.Contains(source, `\x{`) || strings.ContainsFunc(source, func(r rune) bool { return r > unicode.MaxLatin1 })
	if beyondASCII && foldsCase.MatchString(source) {
		c = c.plus(foldedRangeCost.times(strings.Count(source, "-")))
	}
	return c
}

// programSize is at least the number of instructions that a pattern compiles to, and of the
// ranges of characters in them.
func programSize(tree *syntax.Regexp) (instructions, ranges int) {
	instructions, ranges = 1, len(tree.Rune)/2
	if tree.Op == syntax.OpLiteral {
		instructions = len(tree.Rune)
	}
	for _, sub := range tree.Sub {
		i, r := programSize(sub)
		instructions, ranges = instructions+i, ranges+r
	}
	if tree.Op == syntax.OpCapture || tree.Op == syntax.OpAlternate {
		instructions += len(tree.Sub)
	}
	if tree.Op == syntax.OpRepeat {
		repeats := max(tree.Min, tree.Max, 1)
		return instructions * repeats, ranges * repeats
	}
	return instructions, ranges
}
