package e2e

import (
	"fmt"
	"slices"
	"strings"

	"patchbay/internal/mcptest"
)

// scenarioPeople are the clients of an entrance with identities, in order.
var scenarioPeople = [...]string{"ann", "bob", "cy", "di"}

// keyName is the header or variable in which a personal server gets its caller's key.
const keyName = "Personal-Key"

const ownKeyEvent = "a call carried its caller's own key"

// addIdentities gives a plan two people of each era, and makes most of its servers personal.
func (p planner) addIdentities(plan *scenarioPlan) {
	if !plan.entrance.identities {
		return
	}
	plan.clients = []era{legacy, modern, legacy, modern}
	for i := range plan.servers {
		plan.servers[i].personal = !p.oneIn(4)
	}
}

func (plan serverPlan) ownKey() object {
	if !plan.personal {
		return nil
	}
	return object{keyName: "${user:KEY}"}
}

func (plan serverPlan) personalSettings() object {
	switch {
	case !plan.personal:
		return nil
	case isChild(plan.back):
		return object{"scope": "user", "env": plan.ownKey()}
	}
	return object{"scope": "user", "headers": plan.ownKey()}
}

// admitPeople puts the tokens in the config. There is room for fewer instances than are wanted, so they take turns.
func (s *scenario) admitPeople() {
	if !s.plan.entrance.identities {
		return
	}
	var tokens []object
	for i, name := range scenarioPeople {
		tokens = append(tokens, person(name, object{"KEY": fmt.Sprint("key-of-", name, "-", s.keyChanges[i])}))
	}
	s.admit(tokens...)
	s.alsoHTTP(object{"maxUserInstances": 10, "maxUserInstancesPerIdentity": 3})
}

func listenForPeople(r *rig) func(era) *mcptest.Client {
	url, waiting := r.listen(), scenarioPeople[:]
	return func(era era) *mcptest.Client {
		name := waiting[0]
		waiting = waiting[1:]
		return r.as(name, url, era, answersAnything)
	}
}

func changePersonsKey(s *scenario, _ *scenarioServer) {
	s.keyChanges[s.saves%len(scenarioPeople)]++
	s.admitPeople()
	s.reload()
}

// noteKey records whose key a round of a call came with.
func (server *scenarioServer) noteKey(m *mcptest.Call, c *callPlan) {
	if !server.personal {
		return
	}
	key := m.Header.Get(keyName)
	if m.Process != nil {
		key = m.Process.Env[keyName]
	}
	f := fact{kind: factMisdirected, call: c, text: fmt.Sprintf("it has the key %q", key)}
	if strings.HasPrefix(key, "key-of-"+scenarioPeople[c.client]+"-") {
		f.kind, f.events = factKeyed, []string{ownKeyEvent}
	}
	server.scenario.note(f)
}

// noteAsked records a question about a call that has come to another person.
func (client *scenarioClient) noteAsked(c *callPlan) {
	s := client.scenario
	if asked := slices.Index(s.clients, client); s.plan.entrance.identities && asked != c.client {
		s.note(fact{kind: factMisdirected, call: c, text: "a question about it goes to " + scenarioPeople[asked]})
	}
}

func wasMisdirected(c *callPlan, h history) bool { return len(h.about(c, factMisdirected)) > 0 }
