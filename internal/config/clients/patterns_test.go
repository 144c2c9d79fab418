package clients

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

const oldPrefix, newPrefix = "mcp__db__", "mcp__patchbay__db__"

func TestWhichRulesStopMatchingAfterAMove(t *testing.T) {
	for expression, stops := range map[string]bool{
		"mcp__db__drop": true, "mcp__db__.*": true, "^mcp__(db|x)__": true, "mcp__d": true, "mcp__[a-z]+__drop": true,
		"(?!x)lookahead": true, expressionOf("mcp__d?__*"): true,
		"": false, "Bash|Edit": false, "mcp__.*": false, "mcp__.*__drop$": false, "db__drop": false,
		"mcp__other__.*": false, "mcp__dbx__.*": false, "mcp__patchbay__db__drop": false,
		expressionOf("*drop"): false, expressionOf("mcp__*"): false,
	} {
		assert.Equal(t, stops, stopsMatching(expression, oldPrefix, newPrefix), expression)
	}
}

func TestARuleThatIsSaidToHoldMatchesEveryToolThatItDid(t *testing.T) {
	pieces := []string{"mcp__", "db", "__", "_", ".*", ".", "^", "$", "[^_]+", "(db|x)", "drop", "d", "|", `\b`, "p?"}
	random, held := rand.New(rand.NewPCG(1, 2)), 0
	for range 5000 {
		var chosen []string
		for range 1 + random.IntN(5) {
			chosen = append(chosen, pieces[random.IntN(len(pieces))])
		}
		expression := strings.Join(chosen, "")
		if stopsMatching(expression, oldPrefix, newPrefix) {
			continue
		}
		for _, tool := range []string{"drop", "d", "db__drop", "x_drop"} {
			if rule := regexp.MustCompile(expression); rule.MatchString(oldPrefix + tool) {
				held++
				assert.Regexp(t, rule, newPrefix+tool)
			}
		}
	}
	assert.Greater(t, held, 1000)
}
