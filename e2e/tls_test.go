//go:build unix && !darwin

// Only on these systems does Go take its trusted roots from SSL_CERT_FILE.

package e2e

import (
	"bytes"
	"crypto/tls"
	"encoding/pem"
	"errors"
	"net"
	"net/http"
	"os"
	"path"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"patchbay/internal/mcptest"
)

// trust starts a site with TLS, and gives patchbay its certificate.
func (r *rig) trust(site *mcptest.Site) {
	site.StartTLS()
	r.env["SSL_CERT_FILE"] = r.path("roots.pem")
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: site.Certificate().Raw})
	require.NoError(r.t, os.WriteFile(r.path("roots.pem"), certificate, 0o600))
}

func TestTheEnvironmentsCertificatesAreTrusted(t *testing.T) {
	each(t, remotes, func(t *testing.T, r *rig, b back) {
		site := mcptest.NewSite(t, b.handler(mcptest.NewServer(t, "a", b.era)))
		site.TLS = &tls.Config{NextProtos: []string{"h2", "http/1.1"}}
		site.EnableHTTP2 = true
		r.trust(site)
		r.add("a", object{"url": site.URL, "type": b.transport})
		assertEchoes(t, r.connect(legacy), "a")
	})
}

func TestACallThatGotNoConnectionWaitsAndIsSentOnce(t *testing.T) {
	each(t, eras, func(t *testing.T, r *rig, era era) {
		s := mcptest.NewServer(t, "a", era)
		site := mcptest.NewSite(t, s.HTTP())
		site.Config.SetKeepAlivesEnabled(false)
		var down atomic.Bool
		var turnedAway mcptest.Log[struct{}]
		site.TLS = &tls.Config{GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) {
			if down.Load() {
				turnedAway.Add(struct{}{})
				return nil, errors.New("down")
			}
			return nil, nil
		}}
		r.trust(site)
		r.add("a", object{"url": site.URL})
		c := r.connect(legacy)

		down.Store(true)
		pending := c.Begin("a__echo", nil)
		turnedAway.Await(t, "attempts to connect", 2, nil)
		down.Store(false)
		assert.Equal(t, "a ran echo", pending.Wait().Text())
		assert.Len(t, s.Calls("echo"), 1)
	})
}

// recoding gives every HTTP/2 stream reset another error code. net/http's server
// can only send INTERNAL_ERROR, which is not one that its client retries on.
type recoding struct {
	net.Conn
	code byte
}

func (c recoding) Write(frames []byte) (int, error) {
	const resetSize = 13
	resetHeader := []byte{0, 0, 4, 3, 0} // length, type and flags
	frames = bytes.Clone(frames)
	if at := bytes.Index(frames, resetHeader); at >= 0 && at+resetSize <= len(frames) {
		frames[at+resetSize-1] = c.code
	}
	return c.Conn.Write(frames)
}

type recodingListener struct {
	net.Listener
	code byte
}

func (l recodingListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	return recoding{conn, l.code}, err
}

func TestAnHTTP2ResetAfterTheCallWasReadIsOneDelivery(t *testing.T) {
	eachCase(t, map[string]byte{"PROTOCOL_ERROR": 1, "INTERNAL_ERROR": 2}, func(t *testing.T, r *rig, code byte) {
		certified := mcptest.NewSite(t, nil)
		r.trust(certified)

		s := mcptest.NewServer(t, "a", modern)
		s.AddTool("pay", func(c *mcptest.Call) { c.Respond(abort) })
		// TLS ends beneath the recoding, so the site itself sees plain HTTP/2.
		site := mcptest.NewSite(t, s.HTTP())
		site.Config.Protocols = new(http.Protocols)
		site.Config.Protocols.SetUnencryptedHTTP2(true)
		overHTTP2 := &tls.Config{Certificates: certified.TLS.Certificates, NextProtos: []string{"h2"}}
		site.Listener = recodingListener{tls.NewListener(site.Listener, overHTTP2), code}
		site.Start()
		r.add("a", object{"url": "https://" + site.Listener.Addr().String()})
		c := r.connect(legacy)

		reply := c.Call("a__pay", nil)
		assertDelivery(t, "unknown", reply)
		assert.Contains(t, reply.Text(), path.Base(t.Name()))
		assertEchoes(t, c, "a")
		assert.Len(t, s.Calls("pay"), 1)
	})
}
