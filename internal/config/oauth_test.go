package config

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
)

func withOAuth(value string) string {
	return "mcpServers:\n  a:\n    url: https://example.com/mcp\n    oauth: " + value + "\n"
}

func TestOAuthInEverySpelling(t *testing.T) {
	t.Setenv("THE_PORT", "3118")
	full := OAuth{
		ClientID: "id", ClientSecret: "hush-hush", Scopes: []string{"a", "b"},
		RedirectURL: "http://localhost:3118/callback",
	}
	for value, want := range map[string]OAuth{
		"": {}, "true": {}, "{}": {}, "oauth": {}, "false": {Off: true}, "{enabled: no, clientId: id}": {Off: true},
		`{clientId: id, clientSecret: hush-hush, scopes: [a, b], callbackPort: "${THE_PORT}"}`:                 full,
		`{CLIENT_ID: id, CLIENT_SECRET: hush-hush, scope: a b, redirectUri: "http://localhost:3118/callback"}`: full,
		`{client_id: id, client_secret: hush-hush, scopes: "a, b", callback_port: 3118}`:                       full,

		"{grant: client-credentials, clientId: id, clientSecret: hush-hush}": {
			Machine: true, ClientID: "id", ClientSecret: "hush-hush",
		},
		`{clientMetadataUrl: "https://example.com/c.json"}`: {ClientMetadataURL: "https://example.com/c.json"},
	} {
		c := mustParse(t, withOAuth(value))
		assert.Equal(t, want, c.Servers[0].Launch.OAuth, value)
		assert.Empty(t, c.Warnings, value)
		if want.ClientSecret != "" {
			assert.Contains(t, c.Secrets(), want.ClientSecret)
		}
	}
}

func TestBadOAuthNamesItsCause(t *testing.T) {
	for value, want := range map[string]string{
		"{clientID: x}":                                        `did you mean "clientId"`,
		"{callbackPort: 70000}":                                "must be a port",
		"{grant: password}":                                    "must be one of authorization_code, client_credentials",
		"{clientSecret: x}":                                    "needs a clientId",
		"{grant: client_credentials, clientId: x}":             "needs a clientId and a clientSecret",
		`{clientMetadataUrl: "https://example.com"}`:           "https URL with a path",
		`{redirectUri: "http://example.com:1/"}`:               "must be a loopback address",
		`{callbackPort: 1, redirectUri: "http://localhost:1"}`: "keep one",
	} {
		_, err := Parse("config.yaml", []byte(withOAuth(value)))
		assert.ErrorContains(t, err, want, value)
		assert.ErrorContains(t, err, ":4:", value)
	}
}

func TestAnotherClientsAuthSchemeIsOnlyAWarning(t *testing.T) {
	assert.Len(t, mustParse(t, oneServer("url: https://example.com/mcp", "auth: bearer")).Warnings, 1)
}

func TestAnUnsetOAuthVariableFailsOnlyItsServer(t *testing.T) {
	c := mustParse(t, withOAuth(`{clientId: id, clientSecret: "${NO_SUCH_SECRET}"}`))
	assert.ErrorContains(t, c.Servers[0].Problem, "NO_SUCH_SECRET")
}

func TestSettingsForIssuersThatDepartFromTheSpecification(t *testing.T) {
	t.Setenv("THE_AUDIENCE", "api")
	c := mustParse(t, withOAuth(`{pkce: S256, issuer: "https://id.example.com", resource: false,
      params: {access_type: offline, audience: "${THE_AUDIENCE}"}}`))
	assert.Empty(t, c.Warnings)
	assert.Equal(t, OAuth{
		AssumePKCE: true, Issuer: "https://id.example.com", NoResource: true,
		Params: map[string]string{"access_type": "offline", "audience": "api"},
	}, c.Servers[0].Launch.OAuth)
}

func TestParamsReplaceNothingThatPatchbaySets(t *testing.T) {
	for _, name := range []string{"state", "State", "redirect_uri", "code_challenge", "client_id", "request_uri"} {
		_, err := Parse("config.yaml", []byte(withOAuth("{params: {"+name+`: "${NOT_SET}"}}`)))
		assert.ErrorContains(t, err, ":4: ", name)
		assert.ErrorContains(t, err, name+": cannot be set")
	}
}

func TestWhatAnEarlierReleaseIgnoredUnderOAuthIsStillOnlyAWarning(t *testing.T) {
	for _, value := range []string{`{resource: "https://example.com"}`, "{pkce: true}", "{issuers: x}", "{param: x}"} {
		c := mustParse(t, withOAuth(value))
		assert.Len(t, c.Warnings, 1, value)
		assert.Zero(t, c.Servers[0].Launch.OAuth, value)
	}
}

func TestUnusedOAuthSettingsLeaveTheDigestOfALaunchAlone(t *testing.T) {
	c := mustParse(t, withOAuth("{clientId: id, resource: true, params: {}}"))
	encoded, err := json.Marshal(c.Servers[0].Launch.OAuth)
	assert.NoError(t, err)
	assert.Equal(t, `{"Off":false,"Machine":false,"ClientID":"id","ClientSecret":"",`+
		`"ClientMetadataURL":"","RedirectURL":"","Scopes":null}`, string(encoded))
}
