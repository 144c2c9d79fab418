//go:build interop

package interop

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/modelcontextprotocol/go-sdk/auth"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"github.com/oauth2-proxy/mockoidc"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// startIssuer starts a provider that signs everybody in, with a token for the resource that the client asks for.
func startIssuer(t *testing.T) (issuer string) {
	keys, err := mockoidc.DefaultKeypair()
	require.NoError(t, err)
	published, err := keys.JWKS()
	require.NoError(t, err)
	mux := http.NewServeMux()
	site := httptest.NewServer(mux)
	t.Cleanup(site.Close)
	answer := func(w http.ResponseWriter, value any) {
		w.Header().Set("Content-Type", "application/json")
		assert.NoError(t, json.NewEncoder(w).Encode(value))
	}
	mux.HandleFunc("/.well-known/openid-configuration", func(w http.ResponseWriter, _ *http.Request) {
		answer(w, map[string]any{
			"issuer": site.URL, "jwks_uri": site.URL + "/keys",
			"authorization_endpoint": site.URL + "/authorize", "token_endpoint": site.URL + "/token",
			"code_challenge_methods_supported": []string{"S256"},
		})
	})
	mux.HandleFunc("/keys", func(w http.ResponseWriter, _ *http.Request) { answer(w, json.RawMessage(published)) })
	mux.HandleFunc("/token", func(w http.ResponseWriter, r *http.Request) {
		token, err := keys.SignJWT(jwt.MapClaims{
			"iss": site.URL, "sub": "ann", "aud": r.FormValue("resource"), "exp": time.Now().Add(time.Hour).Unix(),
		})
		assert.NoError(t, err)
		answer(w, map[string]string{"access_token": token, "token_type": "Bearer"})
	})
	return site.URL
}

// publishAt is a web server that has patchbay's endpoint at path.
func publishAt(t *testing.T, path, endpoint string) http.Handler {
	backend, err := url.Parse(strings.TrimSuffix(endpoint, "/mcp"))
	require.NoError(t, err)
	forward, mux := httputil.NewSingleHostReverseProxy(backend), http.NewServeMux()
	mux.Handle("/.well-known/oauth-protected-resource/", forward)
	mux.Handle("/", http.StripPrefix(strings.TrimSuffix(path, "/mcp"), forward))
	return mux
}

// The Go SDK takes metadata only if its resource is exactly the address that the client was given.
func TestAStrictClientSignsInAtAProfile(t *testing.T) {
	for _, path := range []string{"/mcp", "/team/mcp"} {
		t.Run(path, func(t *testing.T) {
			t.Parallel()
			web := httptest.NewUnstartedServer(nil)
			t.Cleanup(web.Close)
			public := "http://" + web.Listener.Addr().String() + path
			p, address := serveHTTP(t, config{
				Servers:  map[string]server{"a": {Command: fixture}},
				Profiles: map[string]profile{"narrow": {Allow: []string{"a__test_simple_text"}}},
				HTTP:     endpoint{PublicURL: public, OIDC: provider{Issuer: startIssuer(t)}},
			})
			p.awaitReady(t, "a")
			web.Config.Handler = publishAt(t, path, address)
			web.Start()

			assert.Contains(t, signInAndList(t, public), "a__test_image_content")
			narrow := signInAndList(t, public+"/narrow")
			assert.Contains(t, narrow, "a__test_simple_text")
			assert.NotContains(t, narrow, "a__test_image_content")
		})
	}
}

func signInAndList(t *testing.T, address string) (tools []string) {
	t.Helper()
	approve := func(_ context.Context, args *auth.AuthorizationArgs) (*auth.AuthorizationResult, error) {
		link, err := url.Parse(args.URL)
		if err != nil {
			return nil, err
		}
		assert.Equal(t, address, link.Query().Get("resource"))
		return &auth.AuthorizationResult{Code: "code", State: link.Query().Get("state")}, nil
	}
	login, err := auth.NewAuthorizationCodeHandler(&auth.AuthorizationCodeHandlerConfig{
		PreregisteredClient:      &oauthex.ClientCredentials{ClientID: "strict"},
		RedirectURL:              "http://127.0.0.1/callback",
		AuthorizationCodeFetcher: approve,
	})
	require.NoError(t, err)
	client := sdk.NewClient(&sdk.Implementation{Name: "strict", Version: "1"}, nil)
	transport := &sdk.StreamableClientTransport{Endpoint: address, OAuthHandler: login}
	session, err := client.Connect(t.Context(), transport, nil)
	require.NoError(t, err)
	defer session.Close()
	for tool, err := range session.Tools(t.Context(), nil) {
		require.NoError(t, err)
		tools = append(tools, tool.Name)
	}
	return tools
}
