//go:build linux

package bench

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"patchbay/internal/mcptest"
)

// An outcome is what a client was told of a call.
type outcome string

const (
	answered     outcome = "answered"
	unknown      outcome = "unknown"
	notDelivered outcome = "not_delivered"
	noSuchTool   outcome = "no such tool"
)

// A caller is a client, and the person whose key its calls to "personal" must carry.
type caller struct {
	*client
	person string
}

// A madeCall is one call of the soak. Its index is the number that the server notes.
type madeCall struct {
	person string
	told   outcome
}

func serverOf(number int) string { return soakServerNames[number%len(soakServerNames)] }

// isScripted chooses few calls, since each script is a process.
func isScripted(number int) bool { return serverOf(number) == "searched" && number%25 == 0 }

// callAll fills in the calls. It fails if one gets no proper response.
func callAll(callers []caller, calls []madeCall, made *atomic.Int64) error {
	const callsAtOnce = 4 // of each caller
	group, ctx := errgroup.WithContext(context.Background())
	for _, c := range slices.Repeat(callers, callsAtOnce) {
		group.Go(func() error {
			for ctx.Err() == nil {
				number := int(made.Add(1)) - 1
				if number >= len(calls) {
					break
				}
				send := c.callDirectly
				if isScripted(number) {
					send = c.callFromScript
				}
				told, err := send(number)
				if err != nil {
					return fmt.Errorf("call %d of %s to %s: %w", number, c.person, serverOf(number), err)
				}
				calls[number] = madeCall{c.person, told}
			}
			return nil
		})
	}
	return group.Wait()
}

func (c caller) callDirectly(number int) (outcome, error) {
	size := 100
	if number%499 == 0 {
		size = 256 << 10 // more than a pipe holds, so a kill can come in the middle of it
	}
	reply, err := c.call(toolOf(serverOf(number), 0), number, size)
	switch {
	case err != nil:
		return "", err
	case isAnswer(reply, number, size):
		return answered, nil
	case bytes.Contains(reply, []byte(`"patchbay/delivery":"unknown"`)):
		return unknown, nil
	case bytes.Contains(reply, []byte(`"patchbay/delivery":"not_delivered"`)):
		return notDelivered, nil
	case serverOf(number) == "transient" && bytes.Contains(reply, []byte(`"code":-32602`)):
		return noSuchTool, nil
	}
	return "", fmt.Errorf("got %.500s", reply)
}

// callFromScript returns the outcome that the script's result gives for its one call.
func (c caller) callFromScript(number int) (outcome, error) {
	const tool = "patchbay__script"
	code := fmt.Sprintf(`return parseInt(await tools.call(%q, {number: %d, size: 100}))`, toolOf("searched", 0), number)
	members := fmt.Sprintf(`"name":%q,"arguments":{"code":%s}`, tool, mcptest.Encode(code))
	reply, err := c.request("tools/call", tool, members)
	has := func(text string) bool { return bytes.Contains(reply, []byte(text)) }
	switch {
	case err != nil:
		return "", err
	case has(`"outcome":"ok"`) && has(fmt.Sprintf(`"text":"%d"`, number)):
		return answered, nil
	case has(`"outcome":"unknown"`):
		return unknown, nil
	case has(`"outcome":"not_delivered"`), has(`"patchbay/delivery":"not_delivered"`):
		return notDelivered, nil
	}
	return "", fmt.Errorf("its script got %.500s", reply)
}

// checkRecord holds what the clients were told against what the servers ran, and with whose key.
func checkRecord(t *testing.T, record string, calls []madeCall) {
	text, err := os.ReadFile(record)
	require.NoError(t, err)
	runs, keyed, scripted := make([]int, len(calls)), map[string]int{}, 0
	for line := range strings.Lines(string(text)) {
		digits, key, _ := strings.Cut(strings.TrimSpace(line), " ")
		number, err := strconv.Atoi(digits)
		require.NoError(t, err)
		if number == uncounted {
			continue
		}
		runs[number]++
		if isScripted(number) {
			scripted++
		}
		if serverOf(number) == "personal" {
			require.Equal(t, calls[number].person, ownerOf(key), "whose key call %d carried", number)
			keyed[ownerOf(key)]++
		} else {
			require.Empty(t, key, "the key of call %d, to a shared server", number)
		}
	}
	t.Logf("%d calls ran from scripts, and these with their caller's own key: %v", scripted, keyed)
	assert.Positive(t, scripted)
	assert.Greater(t, len(keyed), 1)
	checkRuns(t, calls, runs)
}

func checkRuns(t *testing.T, calls []madeCall, runs []int) {
	type fate struct {
		told outcome
		runs int
	}
	tally := map[fate]int{}
	for number, c := range calls {
		tally[fate{c.told, runs[number]}]++
	}
	assert.Positive(t, tally[fate{answered, 1}])
	for _, allowed := range []fate{{answered, 1}, {unknown, 1}, {unknown, 0}, {notDelivered, 0}, {noSuchTool, 0}} {
		t.Logf("told %-13s runs %d: %8d calls", allowed.told, allowed.runs, tally[allowed])
		delete(tally, allowed)
	}
	assert.Empty(t, tally, "counts of calls, by what the client was told and how often they ran")
}
