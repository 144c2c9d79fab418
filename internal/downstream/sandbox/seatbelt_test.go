//go:build unix

package sandbox

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"patchbay/internal/config"
)

func TestASeatbeltProfileCutsHolesAfterItGrants(t *testing.T) {
	const odd = `/u/a") (allow default`
	arguments := seatbeltArguments(&plan{
		Read: []string{odd}, Write: []string{"/u", "/u/s/p/home"}, Holes: []string{"/u/s/p"},
		Network: config.NetworkListed, Direct: []config.Host{{Name: "localhost", Port: 5432}},
	}, 3128)

	assert.Equal(t, []string{"-DP0=" + odd, "-DP1=/u", "-DP2=/u/s/p", "-DP3=/u/s/p/home", "-DP4=/u/s", "-DP5=/u", "-p"},
		arguments[:7])
	assert.Equal(t, `(allow file-read* file-map-executable (subpath (param "P0")))
(allow file-read* file-map-executable file-write* (subpath (param "P1")))
(deny file-read* file-write* (subpath (param "P2")))
(allow file-read-metadata)
(allow file-read* file-map-executable file-write* (subpath (param "P3")))
(deny file-write-unlink (literal (param "P4")))
(deny file-write-unlink (literal (param "P5")))
(allow network-outbound (remote tcp "localhost:3128"))
(allow network-outbound (remote tcp "localhost:5432"))
`, strings.TrimPrefix(arguments[7], seatbeltBase))
}

func TestASandboxExecThatDeniesNothingIsFoundOut(t *testing.T) {
	p := &plan{Private: t.TempDir()}
	for _, standIn := range []string{"env", "true", "false"} {
		assert.ErrorContains(t, proveSeatbelt(t.Context(), standIn, nil, p), "did not show that it denies a read", standIn)
	}
	hidesTheFile := []string{"-c", `rm "$3" && exec "$0" "$@"`}
	assert.NoError(t, proveSeatbelt(t.Context(), "sh", hidesTheFile, p))
}
