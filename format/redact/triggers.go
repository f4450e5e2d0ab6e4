package redact

import "slices"

// A finder looks closer at text, where a trigger's bytes start at first and end at last. It returns the secret, which
// is empty if there is none, and the position before which it need not be called again.
type finder func(text []byte, first, last int) (start, end, resume int)

// trigger is a short sequence that every secret of some kind has. Each step lists the bytes that may come next.
type trigger struct {
	rule  Rule
	steps []string
	find  finder
}

func repeat(chars string, times int) []string { return slices.Repeat([]string{chars}, times) }

var patternTriggers = []trigger{
	{Email, []string{"@"}, findEmail},
	{Email, []string{"%", "4", "0"}, findEmail},
	{Card, append([]string{"23456"}, repeat(digitChars+" -", shortestCard-1)...), findCard},
	{IPv4, append([]string{digitChars, ".", digitChars}, repeat(digitChars+".", 4)...), findIPv4},
	{IPv6, []string{":", ":"}, findIPv6},
	{IPv6, append([]string{":"}, repeat(hexChars+":", 8)...), findIPv6},
	{JWT, []string{"e", "y", "J"}, findJWT},
	{Bearer, []string{"aA", "rR", "eE", "rR", " \t"}, findBearer},
	{AWSKey, []string{"A", "KSBC", "IC", "A"}, findAWSKey},
	{PrivateKey, []string{"-", "B", "E", "G"}, findPrivateKey},
	{URLPassword, []string{":", "/", "/"}, findURLPassword},
}

// automaton looks for all triggers at once, by the shift-and method. Each step of each trigger has one bit of a
// word, which is set while the last bytes read match that trigger up to that step.
type automaton struct {
	stepsOf     [256]uint64 // These are the steps that each byte satisfies.
	first, last uint64      // These are the first and the last step of every trigger.
	endingAt    [64]trigger
	used        int
}

// add returns the bit of t's last step. All triggers together have fewer than 64 steps.
func (a *automaton) add(t trigger) uint64 {
	a.first |= 1 << a.used
	for _, chars := range t.steps {
		for i := range len(chars) {
			a.stepsOf[chars[i]] |= 1 << a.used
		}
		a.used++
	}
	a.endingAt[a.used-1] = t
	a.last |= 1 << (a.used - 1)
	return 1 << (a.used - 1)
}

// next reads text from at until a trigger ends, and returns that position, or len(text). No last step may be set in
// state. The shift then leaves every first step clear, so adding them sets them, in the same instruction.
func (a *automaton) next(text []byte, at int, state uint64) (int, uint64) {
	first, last := a.first, a.last
	for i, c := range text[at:] {
		state = (state*2 + first) & a.stepsOf[c]
		if state&last != 0 {
			return at + i, state
		}
	}
	return len(text), 0
}
