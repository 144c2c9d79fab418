package config

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"patchbay/internal/identity"
)

const annsToken = "0123456789abcdefghijkl"

var ann = identity.OfToken("ann", annsToken)

func withAnn(variables, server string) string {
	return "http: {tokens: [{name: ann, token: " + annsToken + ", variables: {" + variables + "}}]}\n" +
		"mcpServers: {a: {" + server + "}}"
}

func TestAUserVariableIsAnErrorWhereNoLaunchOfAUserFillsIt(t *testing.T) {
	for _, text := range []string{
		withAnn("", `command: run, env: {KEY: "${user:KEY}"}`),
		withAnn("", `url: "https://a.example/${user:KEY:-x}", scope: session`),
		withAnn("", `command: run, args: ["${file:/none:-${user:KEY}}"], scope: project`),
		withAnn("", `command: run, scope: user, sandbox: {read: ["/srv/${user:KEY}"]}`),
		withAnn(`KEY: "${user:OTHER}"`, `command: run, scope: user`),
	} {
		_, err := Parse("", []byte(text))
		assert.ErrorContains(t, err, "${user:", text)
	}
}

func TestAUsersValuesAreFilledInAtLaunchAndMasked(t *testing.T) {
	t.Setenv("ANNS_KEY", "has ${HOME} in it")
	t.Setenv("KEY", "the operator's")
	c := mustParse(t, withAnn(`KEY: "${ANNS_KEY}", TEAM: blue-team`,
		`command: run, scope: user, args: ["${user:KEY}", "x-${user:TEAM}", "${user:REGION:-eu}"]`))
	assert.Subset(t, c.Secrets(), []string{"has ${HOME} in it", "blue-team"})

	own := c.ServerFor("a", ann)
	require.NoError(t, own.Problem)
	var hidden []string
	resolved, err := own.Resolve(t.Context(), Launcher{Hide: func(secrets ...string) { hidden = secrets }})
	require.NoError(t, err)
	assert.Equal(t, []string{"has ${HOME} in it", "x-blue-team", "eu"}, resolved.Launch.Args)
	assert.Equal(t, ann, resolved.Launch.Identity)
	assert.ElementsMatch(t, []string{"has ${HOME} in it", "blue-team"}, hidden)

	stranger := identity.OfToken("ann", "another")
	assert.False(t, c.Knows(stranger))
	assert.ErrorContains(t, c.ServerFor("a", stranger).Problem, "${user:KEY} has no value for token:ann")
}

func TestAValueThatIsTheUsersNameIsNotMasked(t *testing.T) {
	c := mustParse(t, strings.Replace(
		withAnn(`LOGIN: ann.lee`, `command: run, scope: user, args: ["${user:LOGIN}"]`), "name: ann", "name: ann.lee", 1))
	hidden := c.Secrets()
	hide := func(secrets ...string) { hidden = append(hidden, secrets...) }
	resolved, err := c.ServerFor("a", identity.OfToken("ann.lee", annsToken)).Resolve(t.Context(), Launcher{Hide: hide})
	require.NoError(t, err)
	assert.Equal(t, []string{"ann.lee"}, resolved.Launch.Args)
	assert.Equal(t, []string{annsToken}, hidden)
}

func TestAValueThatLacksAVariableFailsOnlyItsOwner(t *testing.T) {
	c := mustParse(t, withAnn(`KEY: "${NOT_SET_ANYWHERE}"`, `command: run, scope: user, args: ["${user:KEY}"]`))
	assert.NoError(t, c.HTTP.Problem)
	assert.Len(t, c.Warnings, 1)
	assert.ErrorContains(t, c.ServerFor("a", ann).Problem, "NOT_SET_ANYWHERE")
}

func TestEachUserCanHaveAnEnvFile(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "ann.env"), []byte("KEY=anns"), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "root.env"), []byte("KEY=roots"), 0o600))
	for _, operators := range []string{"root", ""} {
		t.Setenv("WHO", operators)
		text := withAnn("WHO: ann", `command: run, scope: user, envFile: "${user:WHO}.env"`)
		c, err := Parse(filepath.Join(dir, "config.yaml"), []byte(text))
		require.NoError(t, err)
		resolved, err := c.ServerFor("a", ann).Resolve(t.Context(), Launcher{Hide: func(...string) {}})
		require.NoError(t, err)
		assert.Equal(t, map[string]string{"KEY": "anns"}, resolved.Launch.Env)
	}
}

// FuzzUserVariables holds that each person's launch gets exactly their own value, in which nothing is expanded again.
func FuzzUserVariables(f *testing.F) {
	f.Add("${HOME}", "${user:KEY}", "a")
	f.Add("${file:/none}", "$${", "}")
	f.Add("~/a", " b\n", "${user:KEY:-")
	f.Fuzz(func(t *testing.T, anns, operators, after string) {
		for _, text := range []string{anns, operators, after} {
			if strings.TrimSpace(text) == "" || !utf8.ValidString(text) || strings.ContainsRune(text, 0) {
				t.Skip()
			}
		}
		t.Setenv("KEY", operators)
		variables, argument := "KEY: "+strconv.QuoteToASCII(Literal(anns)), "-${user:KEY}"+Literal(after)
		c := mustParse(t, withAnn(variables, "command: run, scope: user, args: ["+strconv.QuoteToASCII(argument)+"]"))
		for who, want := range map[identity.Identity]string{ann: anns, {}: operators} {
			resolved, err := c.ServerFor("a", who).Resolve(t.Context(), Launcher{Hide: func(...string) {}})
			require.NoError(t, err)
			require.Equal(t, []string{"-" + want + after}, resolved.Launch.Args)
			require.Equal(t, who, resolved.Launch.Identity)
		}
		require.True(t, c.ServerFor("a", identity.OfToken("ben", annsToken)).LacksOnlyUserVariables())
	})
}
