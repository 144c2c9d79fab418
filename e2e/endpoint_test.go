package e2e

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"patchbay/internal/mcptest"
)

func TestPublicURLNamesTheOneOtherHost(t *testing.T) {
	r := newRig(t)
	r.server("a", back{"http", modern})
	r.admit(tokenOf("ann"))
	r.alsoHTTP(object{"publicUrl": "https://mcp.example.com/mcp"})
	url := r.listen()
	for _, tt := range []struct {
		header, value string
		want          int
	}{
		{"Host", "MCP.example.com:443", http.StatusOK},
		{"Host", "192.0.2.1:8080", http.StatusOK},
		{"Host", "[2001:db8::1]", http.StatusOK},
		{"Host", "example.com", http.StatusForbidden},
		{"Origin", "https://mcp.example.com", http.StatusOK},
		{"Origin", "http://mcp.example.com", http.StatusForbidden},
		{"Origin", "https://mcp.example.com:8443", http.StatusForbidden},
	} {
		header := bearing(secretOf("ann"))
		header.Set(tt.header, tt.value)
		reply := r.knock(url, header)
		assert.Equal(t, tt.want, reply.Status, "%s: %s", tt.header, tt.value)
		assert.Empty(t, reply.Header.Get("Access-Control-Allow-Origin"))
	}
	assert.Equal(t, http.StatusNotFound, r.get(url, metadataPath, nil).Status, "there is no provider to name")
}

func TestAnAllowedPageGetsCORSHeaders(t *testing.T) {
	const page, allowOrigin = "https://app.example.com", "Access-Control-Allow-Origin"
	r := newRig(t)
	r.server("a", back{"http", modern})
	p := r.provider(nil)
	r.alsoHTTP(object{"allowedOrigins": []string{page}, "adminToken": secretOf("admin")})
	url := r.listen()
	from := func(origin string, header http.Header) http.Header {
		header.Set("Origin", origin)
		return header
	}

	c := mcptest.NewHTTPClient(t, legacy, url)
	asked := http.Header{"Access-Control-Request-Headers": {"authorization,mcp-param-town"}}
	preflight := c.Do(http.MethodOptions, "", from(page, asked))
	assert.Equal(t, http.StatusNoContent, preflight.Status)
	assert.Equal(t, "authorization,mcp-param-town", preflight.Header.Get("Access-Control-Allow-Headers"))
	assert.Contains(t, preflight.Header.Get("Access-Control-Allow-Methods"), http.MethodDelete)

	challenge, answer := r.knock(url, from(page, http.Header{})), r.knock(url, from(page, bearing(p.issue(nil))))
	assert.Equal(t, http.StatusUnauthorized, challenge.Status)
	assert.Equal(t, "a ran echo", answer.Text())
	described := r.get(url, metadataPath, from(page, http.Header{}))
	for _, reply := range []mcptest.Message{preflight, challenge, answer, described} {
		assert.Equal(t, page, reply.Header.Get(allowOrigin))
		assert.Equal(t, "Mcp-Session-Id, WWW-Authenticate", reply.Header.Get("Access-Control-Expose-Headers"))
	}

	other := c.Do(http.MethodOptions, "", from(page+".example.org", asked))
	assert.Equal(t, http.StatusForbidden, other.Status)
	assert.Empty(t, other.Header.Get(allowOrigin))
	assert.Empty(t, r.get(url, "/metrics", from(page, bearing(secretOf("admin")))).Header.Get(allowOrigin))
}

func TestHeadersHaveALimit(t *testing.T) {
	r := newRig(t)
	r.server("a", back{"http", modern})
	url := r.listen()
	padded := func(size int) http.Header { return http.Header{"X-Padding": {strings.Repeat("x", size)}} }
	assert.Equal(t, http.StatusRequestHeaderFieldsTooLarge, r.knock(url, padded(80<<10)).Status)
	assert.Equal(t, "a ran echo", r.knock(url, padded(60<<10)).Text())
}

// selfSigned returns a new certificate for loopback, and its key, in PEM.
func selfSigned(t *testing.T) (certificate, key string) {
	public, private, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	template := &x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotAfter: time.Now().Add(time.Hour)}
	signed, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	require.NoError(t, err)
	encoded, err := x509.MarshalPKCS8PrivateKey(private)
	require.NoError(t, err)
	certificate = string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed}))
	key = string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: encoded}))
	return certificate, key
}

func TestTLSFollowsARenewal(t *testing.T) {
	r := newRig(t)
	r.server("a", back{"http", modern})
	r.settings["http"] = object{"tls": object{"cert": "cert.pem", "key": "key.pem"}}
	// Some stores, such as Nix's, give every file the same time.
	install := func(name, text string) {
		r.write(r.path("staged"), text)
		require.NoError(t, os.Chtimes(r.path("staged"), time.Time{}, time.Unix(1, 0)))
		require.NoError(t, os.Rename(r.path("staged"), r.path(name)))
	}
	first, key := selfSigned(t)
	install("cert.pem", first)
	output, status := r.run("serve", "--http", ":0")
	assert.Equal(t, 2, status)
	assert.Contains(t, output, "key.pem")

	install("key.pem", key)
	p := r.serve("--http", ":0")
	origin := p.awaitLog(`https://127\.0\.0\.1:\d+`)
	assertServes := func(certificate string) {
		t.Helper()
		roots := x509.NewCertPool()
		roots.AppendCertsFromPEM([]byte(certificate))
		transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true}
		client := http.Client{Transport: transport}
		response, err := client.Get(origin + "/healthz")
		require.NoError(t, err)
		defer response.Body.Close()
		assert.Equal(t, http.StatusOK, response.StatusCode)
	}
	assertServes(first)

	second, key := selfSigned(t)
	install("cert.pem", second)
	assertServes(first)
	p.awaitLog("the old certificate.*does not match")
	install("key.pem", key)
	assertServes(second)
}
