//go:build interop

package interop

import (
	"context"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/oauth2"

	"patchbay/internal/mcptest"
)

const publicURL = "https://mcp.example.com/mcp"

// aroundShipped is the least that a system's own nginx.conf does, with every path below nginx's prefix.
const aroundShipped = `
daemon off;
master_process off;
pid nginx.pid;
error_log stderr notice;
events {}
http {
    access_log off;
    client_body_temp_path body;
    proxy_temp_path proxy;
    fastcgi_temp_path fastcgi;
    uwsgi_temp_path uwsgi;
    scgi_temp_path scgi;
    include shipped.conf;
}
`

// startNginx runs deploy/nginx.conf in front of two addresses.
// Every request of the transport that it returns goes there.
func startNginx(t *testing.T, replicas []string) http.RoundTripper {
	dir := t.TempDir()
	write := func(name string, data []byte) {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), data, 0o600))
	}

	// This site lends its certificate, which covers *.example.com, and then its port.
	lender := mcptest.NewSite(t, nil)
	lender.StartTLS()
	address, transport := lender.Listener.Addr().String(), lender.Client().Transport.(*http.Transport).Clone()
	transport.DialContext = func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, address)
	}
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	require.NoError(t, err)
	write("key.pem", pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}))
	write("cert.pem", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw}))

	shipped := readFile(t, filepath.Join(here, "..", "deploy", "nginx.conf"))
	for theirs, ours := range map[string]string{
		"127.0.0.1:8081;": replicas[0] + ";", "127.0.0.1:8082;": replicas[1] + ";",
		"listen 443": "listen " + address, "/etc/patchbay": dir,
	} {
		require.Contains(t, shipped, theirs)
		shipped = strings.ReplaceAll(shipped, theirs, ours)
	}
	write("shipped.conf", []byte(shipped))
	write("nginx.conf", []byte(aroundShipped))
	lender.Close()
	// It names its version once it listens.
	start(t, exec.CommandContext(t.Context(), nginx, "-e", "stderr", "-p", dir, "-c", "nginx.conf")).await(t, `nginx/\d`)
	return transport
}

// A balancedClient reaches the replicas through nginx.
type balancedClient struct {
	sdkClient
	progress chan struct{}
}

func connectBalanced(t *testing.T, balancer http.RoundTripper, as credential, revision string) balancedClient {
	t.Helper()
	progress := make(chan struct{}, 1)
	c := sdk.NewClient(&sdk.Implementation{Name: "interop", Version: "1"}, &sdk.ClientOptions{
		ProgressNotificationHandler: func(context.Context, *sdk.ProgressNotificationClientRequest) { progress <- struct{}{} },
	})
	signed := &oauth2.Transport{Base: balancer, Source: oauth2.StaticTokenSource(&oauth2.Token{AccessToken: as.Secret})}
	transport := &sdk.StreamableClientTransport{Endpoint: publicURL, HTTPClient: &http.Client{Transport: signed}}
	session, err := c.Connect(bounded(t), transport, &sdk.ClientSessionOptions{ProtocolVersion: revision})
	require.NoError(t, err)
	t.Cleanup(func() { _ = session.Close() })
	require.Equal(t, revision, session.InitializeResult().ProtocolVersion)
	return balancedClient{sdkClient{session}, progress}
}

func (c balancedClient) replica(t *testing.T) string { return c.call(t, "a__replica", nil) }

// hold starts a call that the server leaves open. The channel gets its error.
func (c balancedClient) hold(t *testing.T) <-chan error {
	ctx, params, ended := bounded(t), &sdk.CallToolParams{Name: "a__hold"}, make(chan error, 1)
	params.SetProgressToken(rand.Text())
	go func() {
		_, err := c.CallTool(ctx, params)
		ended <- err
	}()
	return ended
}

func TestNginxRunsNoCallTwiceWhenAReplicaDies(t *testing.T) {
	s := mcptest.NewServer(t, "a", mcptest.Modern)
	s.AddTool("replica", func(c *mcptest.Call) { c.Reply(mcptest.Text(c.Header.Get("Replica"))) })
	site := mcptest.NewSite(t, s.HTTP())
	site.Start()
	cfg := config{
		Servers: map[string]server{"a": {URL: site.URL, Headers: map[string]string{"Replica": "${REPLICA}"}}},
		HTTP:    endpoint{PublicURL: publicURL},
	}
	for i := range 40 { // enough for one to hash to each replica
		cfg.HTTP.Tokens = append(cfg.HTTP.Tokens, credential{fmt.Sprint("client", i), rand.Text()})
	}
	replicas, addresses := map[string]*os.Process{}, []string{}
	for _, name := range []string{"doomed", "survivor"} {
		cmd := serveCommand(t, cfg)
		cmd.Args, cmd.Env = append(cmd.Args, "--http", ":0"), append(cmd.Env, "REPLICA="+name)
		p := start(t, cmd)
		replicas[name], addresses = cmd.Process, append(addresses, p.await(t, `http://(127\S+)/mcp`))
		p.awaitReady(t, "a")
	}
	balancer := startNginx(t, addresses)
	tokenOn := map[string]credential{}
	for i := 0; len(tokenOn) < len(replicas); i++ {
		require.Less(t, i, len(cfg.HTTP.Tokens), "every client went to one replica")
		tokenOn[connectBalanced(t, balancer, cfg.HTTP.Tokens[i], modern).replica(t)] = cfg.HTTP.Tokens[i]
	}

	// Of each era on each replica: a call that has sent nothing yet, which nginx could retry, and one that streams.
	type place struct{ replica, revision string }
	clients, ends := map[place]balancedClient{}, map[string][]<-chan error{}
	for name, as := range tokenOn {
		for _, revision := range []string{legacy, modern} {
			c := connectBalanced(t, balancer, as, revision)
			clients[place{name, revision}] = c
			for range 5 {
				assert.Equal(t, name, c.replica(t))
			}
			ends[name] = append(ends[name], c.hold(t))
			s.AwaitCall("hold")
			ends[name] = append(ends[name], c.hold(t))
			s.AwaitCall("hold").Progress(1)
			receive(t, c.progress, "progress, which no buffer may hold back")
		}
	}
	held := s.Calls("hold")

	require.NoError(t, replicas["doomed"].Kill())
	for _, ended := range ends["doomed"] {
		err := receive(t, ended, "the end of a call on the dead replica")
		assert.Error(t, err)
		assert.NotErrorIs(t, err, context.DeadlineExceeded)
	}
	for _, call := range held {
		if call.Header.Get("Replica") == "survivor" {
			call.Reply(mcptest.Text("done"))
		}
	}
	for _, ended := range ends["survivor"] {
		assert.NoError(t, receive(t, ended, "the end of a call on the other replica"))
	}

	_, err := clients[place{"doomed", legacy}].CallTool(bounded(t), &sdk.CallToolParams{Name: "a__replica"})
	assert.ErrorContains(t, err, sdk.ErrSessionMissing.Error(), "the session died with its replica")
	clients[place{"doomed", legacy}] = connectBalanced(t, balancer, tokenOn["doomed"], legacy)
	for place, c := range clients {
		assert.Equal(t, "survivor", c.replica(t), place)
	}
	assert.Len(t, s.Calls("hold"), len(held))
}
