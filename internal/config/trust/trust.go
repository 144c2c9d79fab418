// Package trust decides whose certificates patchbay accepts: the system's authorities,
// and those that NODE_EXTRA_CA_CERTS adds, as it does for a client that runs on Node.js.
package trust

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"os"
	"sync"
)

// Variable is the environment variable that names a PEM file of further authorities.
const Variable = "NODE_EXTRA_CA_CERTS"

// extra returns the text of that file, or nil. Like Node.js, a process reads it once.
var extra = sync.OnceValues(func() ([]byte, error) {
	path := os.Getenv(Variable)
	if path == "" {
		return nil, nil
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("%s is ignored: %w", Variable, err)
	}
	if !hasCertificate(text) {
		return nil, fmt.Errorf("%s is ignored: %s holds no PEM certificate", Variable, path)
	}
	return text, nil
})

// hasCertificate stops at the first, since every start asks, and the file may be a whole bundle.
func hasCertificate(text []byte) bool {
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		if x509.NewCertPool().AppendCertsFromPEM(pem.EncodeToMemory(block)) {
			return true
		}
	}
	return false
}

// roots returns all the authorities, or nil if they are just the system's.
var roots = sync.OnceValue(func() *x509.CertPool {
	text, _ := extra() // Problem reports the error
	if text == nil {
		return nil
	}
	pool, err := x509.SystemCertPool()
	if err != nil {
		pool = x509.NewCertPool()
	}
	pool.AppendCertsFromPEM(text)
	return pool
})

// Problem returns why the file that Variable names cannot be used, or nil.
func Problem() error {
	_, err := extra()
	return err
}

// Transport makes base accept these authorities, and names Variable in its certificate errors.
// Nothing else may use base for requests.
func Transport(base *http.Transport) http.RoundTripper {
	if base.TLSClientConfig == nil {
		base.TLSClientConfig = new(tls.Config)
		base.ForceAttemptHTTP2 = true // a TLS config would turn it off
	}
	return &transport{base: base}
}

// OneShotTransport is a Transport for occasional requests. It keeps no connection open.
func OneShotTransport() http.RoundTripper {
	return Transport(&http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true})
}

type transport struct {
	base *http.Transport
	// Loading the system's authorities is slow, so it waits for the first request.
	loading sync.Once
}

func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	t.loading.Do(func() { t.base.TLSClientConfig.RootCAs = roots() })
	response, err := t.base.RoundTrip(request)
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return nil, fmt.Errorf("%w (%s)", err, advice())
	}
	return response, err
}

func advice() string {
	if err := Problem(); err != nil {
		return err.Error()
	}
	if path := os.Getenv(Variable); path != "" {
		return fmt.Sprintf("the system's authorities are trusted, and those in %s, which %s names", path, Variable)
	}
	return fmt.Sprintf("to trust a private authority, set %s to its PEM file in patchbay's environment", Variable)
}
