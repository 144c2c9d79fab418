package upstream

import (
	"io"
	"log"
	"net/http"
	"time"
)

const (
	headerTimeout  = 10 * time.Second
	requestTimeout = time.Minute // to send a whole request; its answer may take any time
	idleTimeout    = 2 * time.Minute
	maxHeaderBytes = 64 << 10
)

// NewServer returns an HTTP server that no slow client can hold for good. The caller sets its Handler.
func NewServer() *http.Server {
	return &http.Server{
		ReadHeaderTimeout: headerTimeout,
		ReadTimeout:       requestTimeout,
		IdleTimeout:       idleTimeout,
		MaxHeaderBytes:    maxHeaderBytes,
		// This is for the small answers, since a boundedWriter sets its own deadline. It counts from the headers.
		WriteTimeout: requestTimeout + writeTimeout,
		// A stream's deadline ends it by writing a reset, which a connection that nobody reads never takes.
		HTTP2: &http.HTTP2Config{WriteByteTimeout: writeTimeout},
		// The default would write anybody's failed handshakes to stderr, which may block.
		ErrorLog: log.New(io.Discard, "", 0),
	}
}
