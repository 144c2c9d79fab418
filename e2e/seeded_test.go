package e2e

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"patchbay/internal/mcptest"
)

// shortForm is the default number of scenarios. It is enough for each expected event to occur many times.
const shortForm = 16

var (
	firstSeed     = flag.Uint64("seed", 1, "the seed of the first scenario of TestSeededScenarios")
	scenarioCount = flag.Int("scenarios", shortForm, "how many scenarios TestSeededScenarios plays")
	otherBinary   = flag.String("patchbay", "", "the absolute path of another build for TestSeededScenarios to run")
)

// TestSeededScenarios combines features at random and checks the promises about delivery. Its parts are:
//
//	seeded_plan_test.go          turns a seed into a plan
//	seeded_scenario_test.go      starts patchbay and plays the plan
//	seeded_client_test.go        what a client does
//	seeded_server_test.go        what a server does
//	seeded_scripts_test.go       how a call is made from a script
//	seeded_identities_test.go    who the clients are, and whose key each call must carry
//	seeded_disturbances_test.go  what is done to patchbay and the servers meanwhile
//	seeded_history_test.go       the record of all that happened
//	seeded_rules_test.go         what the record must show
func TestSeededScenarios(t *testing.T) {
	t.Parallel()
	var histories mcptest.Log[history]
	t.Cleanup(func() { assertNotVacuous(t, histories.All()) })

	for i := range *scenarioCount {
		seed := *firstSeed + uint64(i)
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			r := newRig(t)
			r.binary = cmp.Or(*otherBinary, r.binary)
			s := newScenario(r, planScenario(seed))
			// This runs after patchbay has exited, so that a call that arrives late is judged too.
			t.Cleanup(func() {
				h := history(s.facts.All())
				histories.Add(h)
				reportViolations(t, s.plan, h)
				if t.Failed() {
					t.Logf("to play seed %d again: %s", seed, repeatCommand(seed))
				}
			})
			s.play()
		})
	}
}

func repeatCommand(seed uint64) string {
	command := fmt.Sprintf("go test ./e2e -run Seeded -seed %d -scenarios 1", seed)
	if *otherBinary != "" {
		command += " -patchbay " + *otherBinary
	}
	return command
}

func reportViolations(t *testing.T, plan scenarioPlan, h history) {
	for _, c := range plan.calls() {
		for _, rule := range deliveryRules {
			if rule.brokenBy(c, h) {
				t.Errorf("violation: %s\n%s\n%s", rule.violation, plan, h.story(c))
			}
		}
	}
}

// assertNotVacuous fails a run that kept the rules only because too little happened in it.
func assertNotVacuous(t *testing.T, histories []history) {
	counts := map[string]int{}
	for _, f := range slices.Concat(histories...) {
		for _, event := range f.events {
			counts[event]++
		}
	}
	if testing.Verbose() {
		for _, event := range slices.Sorted(maps.Keys(counts)) {
			t.Logf("%6d  %s", counts[event], event)
		}
	}
	expected := []string{succeededEvent}
	if len(histories) >= shortForm {
		expected = expectedEvents()
	}
	for _, event := range expected {
		assert.Positive(t, counts[event], "this never occurred: %s", event)
	}
}

// expectedEvents lists what must occur in any run that is as long as the short form.
func expectedEvents() []string {
	events := []string{
		succeededEvent, notDeliveredEvent, unknownEvent, searchEvent, approvedEvent, declinedEvent,
		firstQuestionEvent, laterQuestionEvent, refusedBeforeEvent, refusedAfterEvent, rateLimitEvent, scriptEvent,
		ownKeyEvent,
	}
	for _, d := range disturbances {
		events = append(events, d.name)
	}
	for _, m := range allMoments {
		events = append(events, string(m))
	}
	for _, b := range backs {
		events = append(events, ranAtEvent(b))
	}
	for _, entrance := range entrances {
		for _, era := range eras {
			events = append(events, calledFromEvent(entrance, era))
		}
	}
	return events
}
