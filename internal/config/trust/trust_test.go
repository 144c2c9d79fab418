package trust

import (
	"encoding/pem"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestACertificateIsFoundBehindWhatIsNone(t *testing.T) {
	site := httptest.NewTLSServer(nil)
	defer site.Close()
	block := func(kind string, content []byte) string {
		return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: content}))
	}
	others := "# a comment\n" + block("PRIVATE KEY", []byte("key")) + block("CERTIFICATE", []byte("damaged"))

	assert.False(t, hasCertificate([]byte(others)))
	assert.True(t, hasCertificate([]byte(others+block("CERTIFICATE", site.Certificate().Raw))))
}
