package redact

import (
	"encoding/binary"
	"slices"
	"strings"
)

// sieveBits sets the size of an index's sieve.
const sieveBits = 13

// An index finds the spellings of secrets in a text. Neither a search nor a change costs more with more secrets,
// of which a team has several for each person.
type index struct {
	uses map[string]int // how many times each spelling has been added
	// lengths counts the spellings by their first minSecret bytes, and then by their length.
	lengths map[string]map[int]int
	// sieve counts the spellings by a hash of their first bytes, which rules out most places without a map.
	sieve *[1 << sieveBits]int32
}

func sieveSlot(text string) uint32 {
	const goldenRatio = 0x9e3779b1
	return binary.LittleEndian.Uint32([]byte(text[:4])) * goldenRatio >> (32 - sieveBits)
}

func (ix *index) add(secrets []string) {
	if ix.uses == nil {
		ix.uses = map[string]int{}
		ix.lengths = map[string]map[int]int{}
		ix.sieve = new([1 << sieveBits]int32)
	}
	for _, spelling := range allSpellings(secrets) {
		start := spelling[:minSecret]
		if ix.lengths[start] == nil {
			ix.lengths[start] = map[int]int{}
		}
		ix.uses[spelling]++
		ix.lengths[start][len(spelling)]++
		ix.sieve[sieveSlot(spelling)]++
	}
}

// remove undoes an add of each secret.
func (ix *index) remove(secrets []string) {
	for _, spelling := range allSpellings(secrets) {
		start := spelling[:minSecret]
		countDown(ix.uses, spelling)
		countDown(ix.lengths[start], len(spelling))
		if len(ix.lengths[start]) == 0 {
			delete(ix.lengths, start)
		}
		ix.sieve[sieveSlot(spelling)]--
	}
}

func countDown[K comparable](counts map[K]int, key K) {
	counts[key]--
	if counts[key] == 0 {
		delete(counts, key)
	}
}

// allSpellings returns the spellings of each secret, and of each of its lines.
func allSpellings(secrets []string) (all []string) {
	for _, secret := range secrets {
		lines := strings.FieldsFunc(secret, func(c rune) bool { return c == '\n' || c == '\r' })
		parts := slices.Compact(append(lines, secret))
		var forms []string
		for _, part := range parts {
			forms = append(forms, spellings(strings.TrimSpace(part))...)
		}
		slices.Sort(forms)
		all = append(all, slices.Compact(forms)...)
	}
	return all
}

func (ix *index) find(text string) (spans []span) {
	if len(ix.uses) == 0 {
		return nil
	}
	for start := 0; start+minSecret <= len(text); start++ {
		if ix.sieve[sieveSlot(text[start:])] == 0 {
			continue
		}
		for length := range ix.lengths[text[start:start+minSecret]] {
			if end := start + length; end <= len(text) && ix.uses[text[start:end]] > 0 {
				spans = append(spans, span{start, end})
			}
		}
	}
	return spans
}
