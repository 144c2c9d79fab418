//go:build interop && unix

package interop

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// nobody is the user that runs PostgreSQL for a test that runs as root, which PostgreSQL refuses.
const nobody = 65534

// postgresPrograms returns the directory of initdb and postgres. It looks where install.sh does.
func postgresPrograms(t *testing.T) string {
	debian, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	for _, candidate := range append(debian, cached("postgres/bin/initdb"), "initdb") {
		if path, err := exec.LookPath(candidate); err == nil {
			return filepath.Dir(path)
		}
	}
	t.Fatal("PostgreSQL is missing; run `bash interop/install.sh` first")
	return ""
}

// startPostgres starts an empty database on loopback, and returns its URL.
func startPostgres(t *testing.T) string {
	programs := postgresPrograms(t)
	data, err := os.MkdirTemp("", "patchbay-postgres") // no other user can enter t.TempDir
	require.NoError(t, err)
	t.Cleanup(func() { os.RemoveAll(data) })
	var attributes syscall.SysProcAttr
	if os.Geteuid() == 0 {
		attributes.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
		require.NoError(t, os.Chown(data, nobody, nobody))
	}
	command := func(name string, args ...string) *exec.Cmd {
		cmd := exec.CommandContext(t.Context(), filepath.Join(programs, name), args...)
		cmd.Dir, cmd.Env, cmd.SysProcAttr = data, []string{"PGDATA=" + data, "LC_ALL=C"}, &attributes
		return cmd
	}

	output, err := command("initdb", "--no-sync", "--auth=trust", "--username=test", "--encoding=UTF8").CombinedOutput()
	require.NoError(t, err, "%s", output)
	address := freeAddress(t)
	host, port, _ := net.SplitHostPort(address)
	start(t, command("postgres", "-F", "-h", host, "-p", port, "-k", "")).await(t, "ready to accept connections")
	return "postgres://test@" + address + "/postgres?sslmode=disable"
}

// freeAddress is for a program that cannot pick a port itself and tell it.
func freeAddress(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	return listener.Addr().String()
}
