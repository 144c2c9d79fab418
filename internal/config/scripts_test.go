package config

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

const beforeScripts = "mcpServers: {a: {command: x}}\nscripts: "

func TestScriptsAreTurnedOnByTrueOrByLimits(t *testing.T) {
	for value, want := range map[string]*Scripts{
		"":              nil,
		"false":         nil,
		"true":          {Timeout: time.Minute, Memory: 128 << 20, MaxCalls: 100},
		"{maxCalls: 3}": {Timeout: time.Minute, Memory: 128 << 20, MaxCalls: 3},

		"{timeout: 5s, memory: 32MiB}": {Timeout: 5 * time.Second, Memory: 32 << 20, MaxCalls: 100},
	} {
		c := mustParse(t, beforeScripts+value)
		assert.Equal(t, want, c.Scripts, value)
		assert.Empty(t, c.Warnings, value)
	}
}

func TestAnotherProgramsScriptsLoadAndStayOff(t *testing.T) {
	for _, value := range []string{
		"{build: tsc}", "{timeout: sleep 5, build: tsc}", "{}", "[a, b]", "./scripts", "{timeot: 5s}",
	} {
		c := mustParse(t, beforeScripts+value)
		assert.Nil(t, c.Scripts, value)
		if assert.Len(t, c.Warnings, 1, value) {
			assert.Contains(t, c.Warnings[0], "scripts stay off", value)
		}
	}
	assert.Nil(t, mustParse(t, "script: true").Scripts)
}

func TestALimitOfScriptsCannotBeOff(t *testing.T) {
	for _, limit := range []string{"timeout", "memory", "maxCalls"} {
		_, err := Parse("", []byte(beforeScripts+"{"+limit+": 0}"))
		assert.ErrorContains(t, err, limit)
	}
}
