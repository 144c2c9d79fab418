package published

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"net/url"
	"slices"
	"strings"
)

const (
	shortestQuery = 3 // a shorter word is in too many names to be worth asking for

	// These bound what is read for each word.
	maxPages   = 50
	maxEntries = 1000
)

// Results are the entries that a search found, the best first.
type Results struct {
	Entries []*Entry
	Partial bool // the registry has more than was read
}

// Search finds the latest entries that have one of the words in their name, and the rest in their name, title or
// description. A registry matches one piece of text against names, so it is asked for each word in turn.
func (r *Registry) Search(ctx context.Context, text string) (Results, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, r.timeout, errTimeout)
	defer cancel()
	words := strings.Fields(strings.ToLower(text))
	s := search{registry: r, words: words, found: map[string]*Entry{}}
	for _, query := range queries(words) {
		err := s.read(ctx, query)
		if errors.Is(err, errTimeout) && len(s.found) > 0 {
			s.partial = true
			break
		} else if err != nil {
			return Results{}, r.failure(err)
		}
	}
	entries := slices.SortedFunc(maps.Values(s.found), func(a, b *Entry) int {
		return cmp.Or(s.rank(b)-s.rank(a), strings.Compare(a.Name, b.Name))
	})
	return Results{entries, s.partial}, nil
}

// queries returns the words to ask for. The longest come first, since they are likely to be the rarest.
func queries(words []string) []string {
	words = slices.Compact(slices.Sorted(slices.Values(words)))
	slices.SortStableFunc(words, func(a, b string) int { return len(b) - len(a) })
	if short := slices.IndexFunc(words, func(word string) bool { return len(word) < shortestQuery }); short > 0 {
		return words[:short]
	}
	return words
}

type search struct {
	registry *Registry
	words    []string
	found    map[string]*Entry
	partial  bool
}

type page struct {
	Servers  []json.RawMessage
	Metadata *struct {
		NextCursor  string
		EarlyCursor string `json:"next_cursor"`
	}
}

func (s *search) read(ctx context.Context, word string) error {
	query := url.Values{"search": {word}, "version": {"latest"}, "limit": {"100"}}
	for pages, entries := 0, 0; pages < maxPages && entries < maxEntries; pages++ {
		data, err := s.registry.fetch(ctx, "/servers?"+query.Encode())
		if err != nil {
			return err
		}
		var p page
		if json.Unmarshal(data, &p) != nil || p.Servers == nil && p.Metadata == nil {
			return errors.New("its answer is not a list of servers")
		}
		for _, server := range p.Servers[:min(len(p.Servers), maxEntries)] {
			if entry, fault := parse(server); fault == nil { // one bad entry must not hide the others
				s.consider(entry)
			}
		}
		entries += len(p.Servers)
		s.partial = s.partial || len(p.Servers) > maxEntries

		cursor := p.cursor()
		if cursor == "" {
			return nil
		}
		if cursor == query.Get("cursor") {
			break
		}
		query.Set("cursor", cursor)
	}
	s.partial = true
	return nil
}

func (p page) cursor() string {
	if p.Metadata == nil {
		return ""
	}
	return cmp.Or(p.Metadata.NextCursor, p.Metadata.EarlyCursor)
}

func (s *search) consider(entry *Entry) {
	if entry.deleted() || s.wordsIn(entry.Name+" "+entry.Title+" "+entry.Description) < len(s.words) {
		return
	}
	if s.found[entry.Name] == nil || entry.latest {
		s.found[entry.Name] = entry
	}
}

// rank counts the words in the server's own name. Its namespace says little: most start with io.github.
func (s *search) rank(entry *Entry) int {
	if entry.Deprecated() {
		return -1
	}
	_, name, _ := strings.Cut(entry.Name, "/")
	return s.wordsIn(name)
}

func (s *search) wordsIn(text string) (count int) {
	text = strings.ToLower(text)
	for _, word := range s.words {
		if strings.Contains(text, word) {
			count++
		}
	}
	return count
}
