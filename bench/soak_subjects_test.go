//go:build linux

package bench

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"patchbay/internal/mcptest"
)

// A subject is one patchbay in the soak.
type subject struct {
	*program
	name    string
	home    home
	servers soakServers
	history string   // the setting
	people  []string // who have a token. Without any, the operator is the only caller
	callers []caller
	metrics string // a URL, which only the HTTP front has
	atStart holding
}

const operator = "operator"

// uncounted is the number of a call that only shows that its server is up.
const uncounted = -1

func tokenOf(person string) string { return "the-token-in-the-soak-of-" + person }

func keyOf(person string, generation int) string {
	return fmt.Sprintf("%s/key-%06d", person, generation)
}

func ownerOf(key string) string {
	person, _, _ := strings.Cut(key, "/")
	return person
}

func startSubjects(t *testing.T, binary string, servers soakServers) []*subject {
	t.Setenv("SOAK_KEY", keyOf(operator, 0))
	newSubject := func(name, history string, people ...string) *subject {
		s := &subject{name: name, home: newHome(t, binary, nil), servers: servers, history: history, people: people}
		s.configure(0)
		return s
	}
	return []*subject{
		newSubject("http", "memory").serveHTTP(t, operator, operator),
		newSubject("http team", "disk", "ada", "ben").serveHTTP(t, "ada", "ben"),
		newSubject("stdio legacy", "memory").serveStdio(mcptest.Legacy),
		newSubject("stdio modern", "disk").serveStdio(mcptest.Modern),
	}
}

// configure gives the first person a new key in each generation, while the others keep theirs.
func (s *subject) configure(generation int) {
	config := mcptest.Object{"mcpServers": s.servers.entries(generation), "scripts": true, "history": s.history}
	if generation == 0 { // each reload keeps a goroutine for this long, which the end of the soak would wait for
		config["startupWait"] = mcptest.Patience.String()
	}
	var tokens []mcptest.Object
	for i, person := range s.people {
		key := keyOf(person, 0)
		if i == 0 {
			key = keyOf(person, generation)
		}
		variables := mcptest.Object{"SOAK_KEY": key}
		tokens = append(tokens, mcptest.Object{"name": person, "token": tokenOf(person), "variables": variables})
	}
	if tokens != nil {
		config["http"] = mcptest.Object{"tokens": tokens, "adminToken": tokenOf(operator)}
	}
	s.home.configure(config)
}

// serveHTTP gives each person a client of each era.
func (s *subject) serveHTTP(t *testing.T, people ...string) *subject {
	var url string
	s.program, url = s.home.serveHTTP()
	s.metrics = strings.TrimSuffix(url, "mcp") + "metrics"
	for _, person := range people {
		token := ""
		if person != operator {
			token = tokenOf(person)
		}
		legacy, link := dialWith(t, token, url, mcptest.Legacy)
		link.listen(t)
		modern, _ := dialWith(t, token, url, mcptest.Modern)
		s.callers = append(s.callers, caller{legacy, person}, caller{modern, person})
	}
	return s
}

func (s *subject) serveStdio(era mcptest.Era) *subject {
	p, c := s.home.serveStdio(era)
	s.program, s.callers = p, []caller{{c, operator}}
	return s
}

// awaitServers waits until each server answers each caller, which starts those of user scope.
func (s *subject) awaitServers() {
	for _, c := range s.callers {
		c.list(s.t, len(soakServerNames)-1) // "searched" is not listed
		for _, server := range soakServerNames {
			eventually(s.t, func(t *assert.CollectT) {
				reply, err := c.call(toolOf(server, 0), uncounted, 0)
				require.NoError(t, err)
				require.True(t, isAnswer(reply, uncounted, 0), "%s of %s: %s", server, s.name, reply)
			})
		}
	}
}

// awaitGeneration waits until that config is in effect.
func (s *subject) awaitGeneration(generation int) {
	eventually(s.t, func(t *assert.CollectT) {
		variables := slices.Concat(slices.Collect(maps.Values(s.environments()))...)
		assert.Contains(t, variables, fmt.Sprint("GENERATION=", generation))
	})
	s.awaitServers()
}

// environments returns the environment of each running server, by its process id.
func (s *subject) environments() map[int][]string {
	found := map[int][]string{}
	for _, child := range s.children() {
		if isServer(child) {
			found[child.PID], _ = child.Environ()
		}
	}
	return found
}

// killServer returns how many it killed, which is none if its choice had just ended.
func (s *subject) killServer(random *rand.Rand) int {
	pids := slices.Sorted(maps.Keys(s.environments()))
	if len(pids) == 0 || syscall.Kill(pids[random.IntN(len(pids))], syscall.SIGKILL) != nil {
		return 0
	}
	return 1
}

// checkHistory reads what a patchbay that has ended left on disk.
func (s *subject) checkHistory() {
	if s.history != "disk" {
		assert.Zero(s.t, s.stateFiles()["history"], s.name)
		return
	}
	var complaints strings.Builder
	cmd := s.home.command("history", "--json")
	cmd.Stderr = &complaints
	output, err := cmd.Output()
	require.NoError(s.t, err, "%s", &complaints)
	assert.Empty(s.t, complaints.String())
	assert.Positive(s.t, strings.Count(string(output), `"outcome":"ok"`), "calls in the history of %s", s.name)
}
