//go:build kubernetes

package e2e

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A cluster is a real API server with its etcd, on loopback. It has no nodes, so it runs no pod.
type cluster struct {
	t        *testing.T
	dir, url string
}

func freeAddress(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	return listener.Addr().String()
}

func startCluster(t *testing.T) *cluster {
	address := freeAddress(t)
	c := &cluster{t: t, dir: t.TempDir(), url: "https://" + address}
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	require.NoError(t, err)
	keyText := pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})
	require.NoError(t, os.WriteFile(filepath.Join(c.dir, "key.pem"), keyText, 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(c.dir, "tokens"), []byte(secretOf("admin")+",admin,1\n"), 0o600))

	etcd := "http://" + freeAddress(t)
	c.start("etcd", "--listen-client-urls="+etcd, "--advertise-client-urls="+etcd,
		"--listen-peer-urls=http://"+freeAddress(t), "--unsafe-no-fsync")
	host, port, _ := strings.Cut(address, ":")
	c.start("kube-apiserver", "--etcd-servers="+etcd, "--cert-dir=.", "--token-auth-file=tokens",
		"--bind-address="+host, "--secure-port="+port, "--advertise-address="+host, "--endpoint-reconciler-type=none",
		"--service-cluster-ip-range=10.0.0.0/24", "--service-account-issuer="+c.url,
		"--service-account-key-file=key.pem", "--service-account-signing-key-file=key.pem")
	require.Eventually(t, func() bool {
		_, err := c.kubectl("", "get", "--raw=/readyz")
		return err == nil
	}, 2*time.Minute, 200*time.Millisecond)
	return c
}

func (c *cluster) start(program string, args ...string) {
	var log strings.Builder
	cmd := exec.CommandContext(c.t.Context(), program, args...)
	cmd.Dir, cmd.Stderr = c.dir, &log
	require.NoError(c.t, cmd.Start(), "CONTRIBUTING.md says how to install it")
	c.t.Cleanup(func() {
		_ = cmd.Wait() // it reports the kill
		if c.t.Failed() {
			c.t.Logf("the log of %s ends:\n%s", program, log.String()[max(0, log.Len()-2000):])
		}
	})
}

// kubectl fails on a warning too. It has a home of its own, so that it cannot reach the user's clusters.
func (c *cluster) kubectl(input string, args ...string) (string, error) {
	cmd := exec.CommandContext(c.t.Context(), "kubectl", append(args, "--warnings-as-errors", "--namespace=patchbay",
		"--server="+c.url, "--token="+secretOf("admin"), "--certificate-authority="+c.dir+"/apiserver.crt")...)
	cmd.Env, cmd.Stdin = []string{"HOME=" + c.dir}, strings.NewReader(input)
	output, err := cmd.CombinedOutput()
	return string(output), err
}

func (c *cluster) succeed(input string, args ...string) string {
	c.t.Helper()
	output, err := c.kubectl(input, args...)
	require.NoError(c.t, err, output)
	return output
}

func TestAnAPIServerAcceptsTheManifests(t *testing.T) {
	c := startCluster(t)
	c.succeed("", "apply", "--validate=strict", "--kustomize", manifests)
	assert.Equal(t, readManifest(t, "config.yaml"),
		c.succeed("", "get", "configmap/patchbay", `--output=jsonpath={.data.config\.yaml}`))

	// Pod Security is enforced on pods, and there is no controller to make one, or its account.
	c.succeed("", "create", "serviceaccount", "default")
	spec := c.succeed("", "get", "deployment/patchbay", "--output=jsonpath={.spec.template.spec}")
	pod := `{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "patchbay"}, "spec": ` + spec + `}`
	create := []string{"create", "--validate=strict", "--dry-run=server", "--filename=-"}
	c.succeed(pod, create...)

	// These show that both checks are on.
	for replacement, complaint := range map[string]string{
		`"runAsNonRoot":false`: `violates PodSecurity "restricted`,
		`"runAsNoRoot":true`:   "unknown field",
	} {
		output, err := c.kubectl(strings.Replace(pod, `"runAsNonRoot":true`, replacement, 1), create...)
		assert.Error(t, err)
		assert.Contains(t, output, complaint)
	}
}
