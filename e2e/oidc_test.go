package e2e

import (
	"crypto/rand"
	"crypto/rsa"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/oauth2-proxy/mockoidc"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/oauth2"
)

const metadataPath = "/.well-known/oauth-protected-resource"

// provider is an OpenID Connect provider that patchbay's clients sign in at.
type provider struct {
	*mockoidc.MockOIDC
	t      *testing.T
	broken atomic.Value // the path that answers 503
}

// provider starts one, and makes it the whole http section.
func (r *rig) provider(settings object) *provider {
	mock, err := mockoidc.NewServer(nil)
	require.NoError(r.t, err)
	_, err = mock.Keypair.KeyID() // It is computed on first use, without a lock.
	require.NoError(r.t, err)
	p := &provider{MockOIDC: mock, t: r.t}
	require.NoError(r.t, mock.AddMiddleware(func(usual http.Handler) http.Handler {
		isBroken := func(r *http.Request) bool { return p.broken.Load() == r.URL.Path }
		return divert(isBroken, withStatus(http.StatusServiceUnavailable), usual)
	}))
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(r.t, err)
	require.NoError(r.t, mock.Start(listener, nil))
	r.t.Cleanup(func() { mock.Server.Close() })
	r.settings["http"] = object{"oidc": object{"issuer": mock.Issuer(), "audience": mock.ClientID}.With(settings)}
	return p
}

// alsoHTTP adds keys to the http section.
func (r *rig) alsoHTTP(keys object) { r.settings["http"] = r.settings["http"].(object).With(keys) }

// signIn goes through the authorization code flow, and returns the access token.
func (p *provider) signIn() string {
	client := oauth2.Config{
		ClientID: p.ClientID, ClientSecret: p.ClientSecret, Scopes: []string{"openid"}, RedirectURL: p.Addr(),
		Endpoint: oauth2.Endpoint{
			AuthURL: p.AuthorizationEndpoint(), TokenURL: p.TokenEndpoint(), AuthStyle: oauth2.AuthStyleInParams,
		},
	}
	landing, err := http.Get(client.AuthCodeURL("state"))
	require.NoError(p.t, err)
	defer landing.Body.Close()
	token, err := client.Exchange(p.t.Context(), landing.Request.URL.Query().Get("code"))
	require.NoError(p.t, err)
	return token.AccessToken
}

func (p *provider) claims(changes object) jwt.MapClaims {
	usual := object{"iss": p.Issuer(), "aud": p.ClientID, "sub": "ann", "exp": time.Now().Add(time.Hour).Unix()}
	return jwt.MapClaims(usual.With(changes))
}

// issue returns a token that is good, but for the changes to its claims.
func (p *provider) issue(changes object) string {
	token, err := p.Keypair.SignJWT(p.claims(changes))
	require.NoError(p.t, err)
	return token
}

func TestOnlyTheProvidersGoodTokensGetIn(t *testing.T) {
	r := newRig(t)
	s := r.server("a", back{"http", modern})
	p := r.provider(nil)
	url := r.listen()

	key, err := rsa.GenerateKey(rand.Reader, 1024)
	require.NoError(t, err)
	foreign, err := jwt.NewWithClaims(jwt.SigningMethodRS256, p.claims(nil)).SignedString(key)
	require.NoError(t, err)
	unsigned, err := jwt.NewWithClaims(jwt.SigningMethodNone, p.claims(nil)).SignedString(jwt.UnsafeAllowNoneSignatureType)
	require.NoError(t, err)
	for name, token := range map[string]string{
		"another issuer":   p.issue(object{"iss": p.Issuer() + "/other"}),
		"another audience": p.issue(object{"aud": "other"}),
		"no audience":      p.issue(object{"aud": nil}),
		"expired":          p.issue(object{"exp": time.Now().Add(-time.Minute).Unix()}),
		"no expiry":        p.issue(object{"exp": nil}),
		"not yet valid":    p.issue(object{"nbf": time.Now().Add(time.Hour).Unix()}),
		"no subject":       p.issue(object{"sub": nil}),
		"another key":      foreign,
		"unsigned":         unsigned,
		"opaque":           secretOf("ann"),
	} {
		reply := r.knock(url, bearing(token))
		assert.Equal(t, http.StatusUnauthorized, reply.Status, name)
		assert.Contains(t, reply.Header.Get("WWW-Authenticate"), `error="invalid_token", resource_metadata=`, name)
	}
	assert.Empty(t, s.Calls("echo"))
	for _, era := range eras {
		assertEchoes(t, r.dialWith(p.signIn(), url, era), "a")
	}
	assert.Empty(t, s.AwaitCall("echo").Header.Get("Authorization"))
}

func TestTheChallengeLeadsToTheProvider(t *testing.T) {
	publicURLs := map[string]string{"loopback": "", "publicUrl": "https://mcp.example.com/team/mcp"}
	eachCase(t, publicURLs, func(t *testing.T, r *rig, public string) {
		r.server("a", back{"http", modern})
		p := r.provider(object{"scopes": []string{"openid", "groups"}})
		origin, path, resource := "https://mcp.example.com", "/team/mcp", public
		r.alsoHTTP(object{"publicUrl": public})
		url := r.listen()
		if public == "" {
			origin, path, resource = strings.TrimSuffix(url, "/mcp"), "/mcp", url
		}

		challenge := r.knock(url, nil).Header.Get("WWW-Authenticate")
		assert.Equal(t, `Bearer realm="patchbay", resource_metadata="`+origin+metadataPath+path+`", scope="openid groups"`,
			challenge)
		for _, at := range []string{metadataPath, metadataPath + path} {
			assert.JSONEq(t, `{
				"resource": "`+resource+`", "authorization_servers": ["`+p.Issuer()+`"],
				"bearer_methods_supported": ["header"], "scopes_supported": ["openid", "groups"]
			}`, string(r.get(url, at, nil).Raw))
		}
	})
}

func TestAClaimDecidesTheProfile(t *testing.T) {
	type outcomes struct {
		settings          object
		all, narrow, none object // claims
	}
	mapping := raw(`{"support": "narrow", "staff": "*"}`)
	eachCase(t, map[string]outcomes{
		"list, first match": {
			object{"profileClaim": "groups", "profiles": mapping},
			object{"groups": []string{"x", "staff"}}, object{"groups": []string{"staff", "support"}},
			object{"groups": []string{"narrow"}},
		},
		"nested": {
			object{"profileClaim": "realm.role", "profiles": mapping},
			object{"realm": object{"role": "staff"}}, object{"realm.role": "support"}, object{"realm": "staff"},
		},
		"scope": {
			object{"profileClaim": "scope", "profiles": mapping},
			object{"scope": "openid staff"}, object{"scope": "support"}, object{"scope": "staffer"},
		},
		"by name": {object{"profileClaim": "team"}, object{"team": "wide"}, object{"team": "narrow"}, object{"team": "*"}},
	}, func(t *testing.T, r *rig, tt outcomes) {
		s := r.server("a", back{"http", modern})
		r.settings["profiles"] = object{"wide": object{}, "narrow": object{"allow": []string{"a__hold"}}}
		p := r.provider(tt.settings)
		url := r.listen()

		assert.Equal(t, []string{"a__hold"}, toolNames(r.dialWith(p.issue(tt.narrow), url, legacy)))
		assert.Equal(t, http.StatusForbidden, r.knock(url+"/wide", bearing(p.issue(tt.narrow))).Status)
		for _, claims := range []object{tt.none, nil} {
			assert.Equal(t, http.StatusForbidden, r.knock(url, bearing(p.issue(claims))).Status, claims)
		}
		assert.Empty(t, s.Calls("echo"))
		assert.Equal(t, "a ran echo", r.knock(url, bearing(p.issue(tt.all))).Text())
	})
}

func TestAStreamEndsWithItsTokenButTheSessionIsTheSubjects(t *testing.T) {
	each(t, eras, func(t *testing.T, r *rig, era era) {
		r.server("a", back{"http", modern})
		p := r.provider(nil)
		r.alsoHTTP(object{"tokens": []object{tokenOf("ann")}})
		url := r.listen()
		c := r.dialWith(p.issue(nil), url, era)

		c.Header.Set("Authorization", "Bearer "+p.issue(object{"exp": time.Now().Add(6 * time.Second).Unix()}))
		watchStream(t, c, era, url)()
		assert.Equal(t, http.StatusUnauthorized, c.Call("a__echo", nil).Status)
		c.Header.Set("Authorization", "Bearer "+p.issue(nil))
		assertEchoes(t, c, "a")
		if era == legacy {
			for _, other := range []string{p.issue(object{"sub": "bob"}), secretOf("ann")} {
				assert.Equal(t, http.StatusNotFound, c.Do(http.MethodDelete, "", bearing(other)).Status)
			}
		}
	})
}

func TestTakingAGroupOutOfTheMappingEndsItsStreams(t *testing.T) {
	r := newRig(t)
	r.server("a", back{"http", modern})
	r.settings["profiles"] = object{"staff": object{}}
	p := r.provider(object{"profileClaim": "groups", "profiles": object{"staff": "*"}})
	r.save()
	url, token := r.listen(), p.issue(object{"groups": "staff"})
	awaitEnd := watchStream(t, r.dialWith(token, url, modern), modern, url)

	r.alsoHTTP(object{"oidc": object{
		"issuer": p.Issuer(), "audience": p.ClientID, "profileClaim": "groups", "profiles": object{},
	}})
	r.save()
	awaitEnd()
	assert.Equal(t, http.StatusForbidden, r.knock(url, bearing(token)).Status)
}

func TestAProviderThatIsDownSignsNobodyOut(t *testing.T) {
	endpoints := map[string]string{"discovery": mockoidc.DiscoveryEndpoint, "keys": mockoidc.JWKSEndpoint}
	eachCase(t, endpoints, func(t *testing.T, r *rig, path string) {
		r.server("a", back{"http", modern})
		p := r.provider(nil)
		r.alsoHTTP(object{"tokens": []object{tokenOf("ann")}})
		p.broken.Store(path)
		program := r.serve("--http", ":0")
		url, token := program.url(), bearing(p.issue(nil))

		require.Equal(t, http.StatusServiceUnavailable, r.knock(url, token).Status)
		program.awaitLog("OIDC provider.*503")
		assert.Equal(t, "a ran echo", r.knock(url, bearing(secretOf("ann"))).Text())
		assert.Equal(t, http.StatusUnauthorized, r.knock(url, bearing(secretOf("bob"))).Status)

		p.broken.Store("")
		keepDoing(t, func() bool { return r.knock(url, token).Status == http.StatusOK })
		p.Server.Close()
		assert.Equal(t, "a ran echo", r.knock(url, token).Text(), "the keys are remembered")
		assert.Equal(t, http.StatusUnauthorized, r.knock(url, bearing(p.issue(object{"aud": "other"}))).Status)
	})
}

func TestMetadataThatNamesAnotherIssuerIsRefused(t *testing.T) {
	r := newRig(t)
	r.server("a", back{"http", modern})
	p := r.provider(nil)
	r.alsoHTTP(object{"oidc": object{"issuer": p.Issuer() + "/", "audience": p.ClientID}})
	program := r.serve("--http", ":0")
	assert.Equal(t, http.StatusServiceUnavailable, r.knock(program.url(), bearing(p.issue(nil))).Status)
	program.awaitLog("did not match")
}
