package e2e

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"

	"patchbay/internal/mcptest"
)

const (
	serversPerScenario = 4
	wavesPerScenario   = 14
	maxCallsPerWave    = 4
)

// Every server has these two tools. Only writeTool is ever under confirm.
const (
	readTool  = "read"
	writeTool = "write"
)

// scenarioPlan is all that a seed decides. Playing it makes no further random choice.
type scenarioPlan struct {
	entrance entrance
	clients  []era
	servers  []serverPlan
	waves    [][]*callPlan // the calls of a wave overlap, and the next wave begins when all are answered
}

type serverPlan struct {
	name     string
	back     back
	guarded  bool // at the start
	searched bool // its tools are behind patchbay__call
	personal bool // each identity has its own instance and key
	settings object
}

type callPlan struct {
	id            string // in its arguments, so that every peer can tell which call it is
	client        int
	server        int
	tool          string
	throughSearch bool
	throughScript bool // in place of patchbay__call
	questions     int  // how many the server asks, one after another
	stateless     bool // a modern server asks them without a requestState
	declines      bool // when asked for confirmation
	refusal       mcptest.Refusal
	refusedRound  int
	disturbances  map[moment]disturbance // aimed at its server
}

// moment is a point in the life of a call.
type moment string

const (
	beforeSending   moment = "before it is sent"
	afterSending    moment = "just after it is sent"
	whileConfirming moment = "while its confirmation is open"
	whileRunning    moment = "while it runs"
	whileAsking     moment = "while its question is open"
	afterAnswering  moment = "just after its question is answered"
)

var allMoments = []moment{beforeSending, afterSending, whileConfirming, whileRunning, whileAsking, afterAnswering}

// planner makes the random choices.
type planner struct{ *rand.Rand }

func (p planner) oneIn(n int) bool { return p.IntN(n) == 0 }

func pickFrom[T any](p planner, choices ...T) T { return choices[p.IntN(len(choices))] }

// planScenario takes entrances and transports in turn, so that a few seeds in a row are sure to cover them all.
func planScenario(seed uint64) scenarioPlan {
	p := planner{rand.New(rand.NewPCG(seed, 0))}
	plan := scenarioPlan{entrance: entrances[seed%uint64(len(entrances))], clients: []era{legacy, modern}}
	if plan.entrance.oneClient {
		plan.clients = []era{eras[seed/uint64(len(entrances))%2]}
	}
	for i := range uint64(serversPerScenario) {
		b := backs[(seed*serversPerScenario+i)%uint64(len(backs))]
		plan.servers = append(plan.servers, p.server(fmt.Sprint("s", i), b))
	}
	p.addIdentities(&plan)
	for range wavesPerScenario {
		plan.waves = append(plan.waves, p.wave(plan))
	}
	return plan
}

func (p planner) server(name string, b back) serverPlan {
	s := serverPlan{name: name, back: b, guarded: !p.oneIn(3), searched: p.oneIn(3), settings: object{}}
	if s.searched {
		s.settings["expose"] = "search"
	}
	if p.oneIn(5) {
		s.settings["rateLimit"] = pickFrom(p, "2/s", "5/m")
	}
	if p.oneIn(3) {
		s.settings["maxConcurrent"] = pickFrom(p, 1, 2)
	}
	if p.oneIn(5) {
		s.settings["scope"] = "session"
	}
	return s
}

func (p planner) wave(plan scenarioPlan) []*callPlan {
	for {
		var wave []*callPlan
		server, earlier := p.IntN(len(plan.servers)), len(plan.calls())
		for i := range 1 + p.IntN(maxCallsPerWave) {
			if p.oneIn(2) { // Otherwise it crowds the server of the call before it.
				server = p.IntN(len(plan.servers))
			}
			wave = append(wave, p.call(plan, fmt.Sprint("call-", earlier+i), server))
		}
		if !fakesALostSession(wave) {
			return wave
		}
	}
}

// fakesALostSession reports whether a server might run a call, refuse it, and then forget the session.
// No proxy can tell that from a call that was refused because the session was gone.
func fakesALostSession(wave []*callPlan) bool {
	var refusesLate, expires bool
	for _, c := range wave {
		status := c.refusal.Status
		if c.refusal.AfterRunning && (status == http.StatusNotFound || status == http.StatusBadRequest) {
			refusesLate = true
		}
		for _, d := range c.disturbances {
			expires = expires || d.endsSessions
		}
	}
	return refusesLate && expires
}

func (p planner) call(plan scenarioPlan, id string, server int) *callPlan {
	target := plan.servers[server]
	c := &callPlan{
		id:            id,
		client:        p.IntN(len(plan.clients)),
		server:        server,
		tool:          pickFrom(p, readTool, writeTool, writeTool),
		throughSearch: target.searched && !p.oneIn(4),
		questions:     pickFrom(p, 0, 0, 1, 1, 2, 3),
		stateless:     p.oneIn(4),
		declines:      p.oneIn(5),
		disturbances:  map[moment]disturbance{},
	}
	c.throughScript = c.throughSearch && p.oneIn(2)
	if takesPosts(target.back) && p.oneIn(3) {
		c.refusal = p.refusal()
		if target.back.era == modern {
			c.refusedRound = p.IntN(c.questions + 1)
		}
	}
	for range pickFrom(p, 0, 0, 1, 1, 2) {
		c.disturbances[p.moment(c)] = p.disturbance(target.back, target.personal)
	}
	return c
}

func (p planner) disturbance(b back, personal bool) disturbance {
	var choices []disturbance
	for _, d := range disturbances {
		if d.fits(b) && (!d.needsIdentities || personal) {
			choices = append(choices, slices.Repeat([]disturbance{d}, d.weight)...)
		}
	}
	return pickFrom(p, choices...)
}

func (p planner) refusal() mcptest.Refusal {
	status := pickFrom(p, http.StatusNotFound, http.StatusNotFound, http.StatusBadRequest, http.StatusUnauthorized,
		http.StatusTooManyRequests, http.StatusInternalServerError, http.StatusServiceUnavailable)
	// A server checks the login before it runs anything.
	return mcptest.Refusal{Status: status, AfterRunning: status != http.StatusUnauthorized && !p.oneIn(3)}
}

// moment favours the moments at which the call waits for a person.
func (p planner) moment(c *callPlan) moment {
	moments := []moment{beforeSending, afterSending, whileRunning}
	if c.tool == writeTool {
		moments = append(moments, whileConfirming, whileConfirming)
	}
	if c.questions > 0 {
		moments = append(moments, whileAsking, whileAsking, whileAsking, afterAnswering)
	}
	return pickFrom(p, moments...)
}

func (plan scenarioPlan) calls() []*callPlan { return slices.Concat(plan.waves...) }

func (plan scenarioPlan) String() string {
	lines := []string{fmt.Sprintf("clients on %s: %v", plan.entrance.name, plan.clients)}
	for _, s := range plan.servers {
		settings := mcptest.Encode(s.settings.With(s.personalSettings()))
		lines = append(lines, fmt.Sprintf("server %s: %s %s", s.name, s.back, settings))
	}
	return strings.Join(lines, "\n")
}
