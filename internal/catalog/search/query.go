package search

import (
	"slices"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
	"github.com/kljensen/snowball/english"
)

const (
	nearWeight = 0.5  // of a term that is only near a word of the query
	stopWeight = 0.05 // enough to break a tie

	minPart        = 3 // letters in each half of a compound
	minPrefix      = 4 // letters in an abbreviation
	minTypo        = 5 // letters in a word that may be mistyped
	maxCompletions = 16
)

// query holds the terms and phrases of one index that a query's text asks for.
type query struct {
	index   *Index
	wanted  []*term // in a fixed order, since a sum of floats depends on it
	weights map[*term]float64
	pairs   []phrase
}

func (x *Index) parse(text string) *query {
	q := &query{index: x, weights: map[*term]float64{}}
	words, uncut := split(text)
	var previous *term
	for i, word := range words {
		if i > 0 {
			q.wantByRarity(q.find(words[i-1]+word), 1) // "web page" for webpage
		}
		if english.IsStopWord(word) {
			q.want(x.stopWords[word], stopWeight)
			continue
		}
		t := q.find(word)
		q.wantByRarity(t, 1)
		q.wantRelatives(stem(word), t)
		if t == nil {
			q.wantParts(word)
			q.wantRespellings(word)
		}
		if p := (phrase{previous, t}); x.phrases[p] != nil && !slices.Contains(q.pairs, p) {
			q.pairs = append(q.pairs, p)
		}
		previous = t
	}
	for _, word := range uncut {
		q.wantByRarity(q.find(word), 1)
	}
	return q
}

func (q *query) find(word string) *term { return q.index.terms[stem(word)] }

// want adds t, if there is one. A term that is wanted twice counts once.
func (q *query) want(t *term, weight float64) {
	if t == nil {
		return
	}
	if q.weights[t] == 0 {
		q.wanted = append(q.wanted, t)
	}
	q.weights[t] = max(q.weights[t], weight)
}

// wantByRarity adds t, if there is one, with a share of its rarity as its weight.
func (q *query) wantByRarity(t *term, share float64) {
	if t != nil {
		q.want(t, share*q.index.rarity(t))
	}
}

// wantRelatives adds the terms that begin with root, and those that it begins with, so that repo
// and repository find each other. However rare, none outweighs the exact term.
func (q *query) wantRelatives(root string, exact *term) {
	if utf8.RuneCountInString(root) < minPrefix {
		return
	}
	relatives := q.index.beginningWith(root)
	relatives = slices.Clone(relatives[:min(len(relatives), maxCompletions)])
	letters := []rune(root)
	for n := minPrefix; n < len(letters); n++ {
		relatives = append(relatives, string(letters[:n]))
	}
	for _, relative := range relatives {
		if t := q.index.terms[relative]; t != nil && exact != nil {
			q.want(t, nearWeight*min(q.index.rarity(t), q.index.rarity(exact)))
		} else {
			q.wantByRarity(t, nearWeight)
		}
	}
}

// wantParts adds the halves of a compound, such as wordcloud.
func (q *query) wantParts(word string) {
	letters := []rune(word)
	for n := minPart; n <= len(letters)-minPart; n++ {
		head, tail := q.find(string(letters[:n])), q.find(string(letters[n:]))
		if head != nil && tail != nil {
			q.wantByRarity(head, nearWeight)
			q.wantByRarity(tail, nearWeight)
		}
	}
}

// wantRespellings adds the terms that are one typing mistake away and have the same first letter.
func (q *query) wantRespellings(word string) {
	letters := []rune(word)
	if len(letters) < minTypo {
		return
	}
	root := stem(word)
	for _, other := range q.index.beginningWith(string(letters[0])) {
		if levenshtein.ComputeDistance(root, other) == 1 {
			q.wantByRarity(q.index.terms[other], nearWeight)
		}
	}
	for i := 2; i < len(letters); i++ {
		swapped := slices.Clone(letters)
		slices.Reverse(swapped[i-1 : i+1])
		q.wantByRarity(q.find(string(swapped)), nearWeight)
	}
}

func (x *Index) beginningWith(prefix string) []string {
	from, _ := slices.BinarySearch(x.stems, prefix)
	to, _ := slices.BinarySearch(x.stems, prefix+"\xff") // above every byte of UTF-8
	return x.stems[from:to]
}
