package search

import (
	"cmp"
	"slices"
	"strings"
)

const (
	maxQuery = 1024 // bytes that are read of a query

	phraseWeight = 0.25 // of the commoner of its two terms
	nameBoost    = 0.5  // for a query that has all of a name's words
	exactBonus   = 1e9  // above any score that words can reach
)

// Search returns the indexes of at most limit tools that match text, best first. Tools with equal scores keep
// the order given to New. A server other than "" keeps the search to its tools.
func (x *Index) Search(text, server string, limit int) []int {
	text = strings.TrimSpace(clip(text, maxQuery))
	if text == "" || limit <= 0 {
		return nil
	}
	scores := x.parse(text).scores()
	order := func(a, b int) int { return cmp.Or(cmp.Compare(scores[b], scores[a]), a-b) }
	var best []int
	for i, tool := range x.tools {
		scores[i] += exactBonus * tool.exactness(text)
		if scores[i] == 0 || server != "" && server != tool.Server {
			continue
		}
		if rank, _ := slices.BinarySearchFunc(best, i, order); rank < limit {
			best = slices.Insert(best[:min(len(best), limit-1)], rank, i)
		}
	}
	return best
}

// exactness grades how surely text names t.
func (t Tool) exactness(text string) float64 {
	switch {
	case text == t.Shown:
		return 3
	case text == t.Name:
		return 2
	case strings.EqualFold(text, t.Shown) || strings.EqualFold(text, t.Name):
		return 1
	}
	return 0
}

// scores returns the score of each tool, which is 0 for one that has none of the terms.
func (q *query) scores() []float64 {
	scores := make([]float64, len(q.index.tools))
	covered := make([]float64, len(q.index.tools)) // how much of each nameRarity the query has
	for _, t := range q.wanted {
		weight := q.weights[t]
		for _, p := range t.postings {
			scores[p.tool] += weight * float64(p.frequency/(p.frequency+saturation))
		}
		for _, tool := range t.named {
			covered[tool] += weight
		}
	}
	for _, p := range q.pairs {
		weight := phraseWeight * min(q.weights[p[0]], q.weights[p[1]])
		for _, tool := range q.index.phrases[p] {
			scores[tool] += weight
		}
	}
	for tool, rarity := range q.index.nameRarity {
		if rarity > 0 {
			scores[tool] *= 1 + nameBoost*covered[tool]/rarity
		}
	}
	return scores
}
