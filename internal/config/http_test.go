package config

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	oneToken     = "0123456789abcdefghij"
	anotherToken = "abcdefghij0123456789"
	someIssuer   = "issuer: https://login.example.com, audience: mcp"
)

// httpSection returns a config whose http section has these keys, from line 2 on.
func httpSection(keys ...string) string {
	return "http:\n  " + strings.Join(keys, "\n  ") + "\nprofiles: {reading: {}}\n" + oneServer("command: run")
}

func TestHTTPSection(t *testing.T) {
	t.Setenv("CI_TOKEN", anotherToken+"\r\n")
	t.Setenv("PROFILE", "reading")
	t.Setenv("CLAIM", "groups")
	c := mustParse(t, httpSection(
		"tokens:",
		"- {name: laptop, token: "+oneToken+"}",
		`- {name: "ci-${PROFILE}", token: "${CI_TOKEN}", profile: "${PROFILE}"}`,
		"publicUrl: https://mcp.example.com/mcp",
		`allowedOrigins: ["HTTPS://App.example.com:443/", "http://localhost:3000"]`,
		"tls: {certFile: cert.pem, key: key.pem}",
		"drainTimeout: 5s",
		`oidc: {issuer: https://login.example.com/, scopes: "${CLAIM}", claim: "${CLAIM}", `+
			`profiles: {staff: "*", support: "${PROFILE}"}}`,
	))
	h := c.HTTP
	assert.Equal(t, []Token{{"laptop", oneToken, ""}, {"ci-reading", anotherToken, "reading"}}, h.Tokens)
	assert.Equal(t, &OIDC{
		Issuer: "https://login.example.com/", Audience: "https://mcp.example.com/mcp", Scopes: []string{"groups"},
		ProfileClaim: "groups", Profiles: []ClaimProfile{{"staff", ""}, {"support", "reading"}},
	}, h.OIDC)
	assert.Equal(t, []string{"https://app.example.com", "http://localhost:3000"}, h.AllowedOrigins)
	assert.True(t, filepath.IsAbs(h.CertFile) && filepath.IsAbs(h.KeyFile))
	assert.Equal(t, 5*time.Second, h.DrainTimeout)
	assert.Subset(t, c.Secrets(), []string{oneToken, anotherToken})
	assert.Empty(t, c.Warnings)
}

func TestWhatTurnsAuthenticationOn(t *testing.T) {
	for keys, want := range map[string][2]bool{
		"drainTimeout: 1s":           {false, false},
		"adminToken: " + oneToken:    {false, true},
		"adminToken: ${UNSET}":       {false, true},
		"tokens: []":                 {true, true},
		"tokens:":                    {true, true},
		"oidc: {" + someIssuer + "}": {true, true},
	} {
		h := mustParse(t, httpSection(keys)).HTTP
		assert.Equal(t, want, [2]bool{h.Guarded, h.AdminGuarded}, keys)
	}
}

func TestHTTPErrors(t *testing.T) {
	const first = "{name: a, token: " + oneToken + "}"
	for keys, want := range map[string]string{
		"token: " + oneToken:                                              `"tokens"`,
		"tokens: " + oneToken:                                             "must be a list",
		"tokens: [" + oneToken + "]":                                      "must be a mapping",
		"tokens: [{name: a}]":                                             "needs a name and a token",
		"tokens: [{token: " + oneToken + "}]":                             "needs a name and a token",
		"tokens: [{name: a, token: " + oneToken[1:] + "}]":                "too short",
		"tokens: [{name: a, token: Bearer " + oneToken + "}]":             `without the word "Bearer"`,
		"tokens: [{name: a, token: " + oneToken + ", profil: reading}]":   `"profile"`,
		"tokens: [{name: a, token: " + oneToken + ", profile: readin}]":   "there is only reading",
		"tokens: [" + first + ", {name: b, token: " + oneToken + "}]":     "same name or value",
		"tokens: [" + first + ", {name: a, token: " + anotherToken + "}]": "same name or value",
		"tokens: [" + first + "]\n  adminToken: " + oneToken:              "same name or value",
		"tokens: [{name: a, token: " + oneToken + ", profile: }]":         "profile: is empty",
		"oidc: {" + someIssuer + ", claim: ''}":                           "claim: is empty",
		"adminToken: admin":                                               "too short",
		"tls: {cert: cert.pem}":                                           "both cert and key",
		"publicUrl: mcp.example.com":                                      "starts with https://",
		"publicUrl: https://me:" + oneToken + "@mcp.example.com":          "plain URL",
		`allowedOrigins: ["*"]`:                                           "needs tokens or oidc",
		"allowedOrigins: [app.example.com]":                               "a scheme and a host",
		"allowedOrigins: [https://app.example.com/page]":                  "a scheme and a host",
		`allowedOrigins: ["https://*.example.com"]`:                       "a scheme and a host",
		"drainTimeout: soon":                                              "drainTimeout",
		"oidc: {}":                                                        "needs an issuer",
		"oidc: {issuer: https://login.example.com}":                       "an audience or http.publicUrl",
		"oidc: {issuer: http://login.example.com, audience: mcp}":         "must use https",
		"oidc: {" + someIssuer + ", profiles: {staff: reading}}":          "needs profileClaim",
		"oidc: {" + someIssuer + ", claim: g, profiles: {staff: }}":       "needs a profile",
		"oidc: {" + someIssuer + ", claim: g, profiles: {staff: readin}}": "there is only reading",
	} {
		message := parseError(t, httpSection(keys))
		assert.Contains(t, message, want, keys)
		assert.Contains(t, message, "c.yaml:2", keys)
		assert.NotContains(t, message, oneToken[1:], keys)
	}
}

func TestAMissingVariableFailsOnlyTheEndpoint(t *testing.T) {
	for _, keys := range []string{
		`tokens: [{name: a, token: "${UNSET}"}]`,
		`tokens: [{name: a, token: ` + oneToken + `, profile: "${UNSET}"}]`,
		`adminToken: ${UNSET}`,
		`publicUrl: https://${UNSET}/mcp`,
		`allowedOrigins: ["https://${UNSET}"]`,
		`tls: {cert: "${UNSET}", key: key.pem}`,
		`oidc: {issuer: "${UNSET}", audience: mcp}`,
		`oidc: {issuer: https://login.example.com, audience: "${UNSET}"}`,
		`oidc: {` + someIssuer + `, claim: "${UNSET}"}`,
		`oidc: {` + someIssuer + `, claim: g, profiles: {staff: "${UNSET}"}}`,
	} {
		c, err := Parse("c.yaml", []byte(httpSection(keys)))
		if !assert.NoError(t, err, keys) {
			continue
		}
		assert.ErrorContains(t, c.HTTP.Problem, "UNSET", keys)
		// A reload puts such a config in effect, so the gap must not read as "no limit".
		assert.Empty(t, c.HTTP.Tokens, keys)
		assert.Nil(t, c.HTTP.OIDC, keys)
	}
}

func TestAnEmptiedClaimMappingIsStillAMapping(t *testing.T) {
	for _, empty := range []string{"{}", ""} {
		o := mustParse(t, httpSection("oidc: {"+someIssuer+", claim: groups, profiles: "+empty+"}")).HTTP.OIDC
		require.NotNil(t, o.Profiles, "without one, a group would get the profile of its own name")
		assert.Empty(t, o.Profiles)
	}
}
