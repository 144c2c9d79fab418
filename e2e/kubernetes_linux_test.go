package e2e

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gopkg.in/yaml.v3"

	"patchbay/internal/config"
)

const manifests = "../deploy/kubernetes"

// podSpec is the part of the shipped Deployment that a test can act out.
type podSpec struct {
	GraceSeconds int `yaml:"terminationGracePeriodSeconds"`
	Security     struct {
		User uint32 `yaml:"runAsUser"`
	} `yaml:"securityContext"`
	Containers []struct {
		Args  []string
		Env   []struct{ Name, Value string }
		Ports []struct {
			Name   string
			Number int `yaml:"containerPort"`
		}
		Startup   podProbe `yaml:"startupProbe"`
		Readiness podProbe `yaml:"readinessProbe"`
		Liveness  podProbe `yaml:"livenessProbe"`
		Lifecycle struct {
			PreStop struct{ Sleep struct{ Seconds int } } `yaml:"preStop"`
		}
		Mounts []struct {
			Path     string `yaml:"mountPath"`
			ReadOnly bool   `yaml:"readOnly"`
		} `yaml:"volumeMounts"`
	}
}

type podProbe struct {
	Get struct{ Path, Port string } `yaml:"httpGet"`
}

func readManifest(t *testing.T, name string) string {
	text, err := os.ReadFile(filepath.Join(manifests, name))
	require.NoError(t, err)
	return string(text)
}

func shippedPod(t *testing.T) podSpec {
	var deployment struct {
		Spec struct{ Template struct{ Spec podSpec } }
	}
	require.NoError(t, yaml.Unmarshal([]byte(readManifest(t, "deployment.yaml")), &deployment))
	return deployment.Spec.Template.Spec
}

// project updates the volume of a ConfigMap in the kubelet's steps: it writes a
// new directory, renames a link to that over ..data, and removes the old directory.
func project(t *testing.T, volume, name, text string) {
	data, staged := filepath.Join(volume, "..data"), filepath.Join(volume, "..data_tmp")
	old, _ := os.Readlink(data) // there is none the first time
	dir, err := os.MkdirTemp(volume, time.Now().Format("..2006_01_02_15_04_05."))
	require.NoError(t, err)
	require.NoError(t, os.Chmod(dir, 0o755))
	require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
	require.NoError(t, os.Symlink(filepath.Base(dir), staged))
	require.NoError(t, os.Rename(staged, data))
	if old == "" {
		require.NoError(t, os.Symlink(filepath.Join("..data", name), filepath.Join(volume, name)))
	} else {
		require.NoError(t, os.RemoveAll(filepath.Join(volume, old)))
	}
}

func TestAConfigMapReloadsSwapAfterSwap(t *testing.T) {
	r := newRig(t)
	s := r.child("a", legacy)
	volume := t.TempDir()
	r.env["PATCHBAY_CONFIG"] = filepath.Join(volume, "config.yaml")
	swap := func(prefix string) {
		r.set("a", object{"prefix": prefix})
		project(t, volume, "config.yaml", "mcpServers:\n  "+r.servers[0]+"\n")
	}
	swap("v0")
	p := r.serve("--http", ":0")
	c := r.dial(p.url(), legacy)

	for _, prefix := range []string{"v1", "v2", "v1", "v3"} {
		swap(prefix)
		awaitTools(c, standardTools(prefix)...)
	}
	for i := range 10 {
		swap(fmt.Sprint("burst", i))
	}
	awaitTools(c, standardTools("burst9")...)

	project(t, volume, "config.yaml", "mcpServers: [broken")
	p.awaitLog("the config is not reloaded")
	assert.Equal(t, "a ran echo", c.Call("burst9__echo", nil).Text())
	swap("mended")
	awaitTools(c, standardTools("mended")...)
	assert.Len(t, s.Processes.All(), 1)
}

func TestTheDrainFitsThePodsGracePeriod(t *testing.T) {
	pod := shippedPod(t)
	text := strings.Replace(readManifest(t, "config.yaml"), "mcpServers: {}", "mcpServers: {a: {command: a}}", 1)
	cfg, err := config.Parse("", []byte(text))
	require.NoError(t, err)
	preStop := time.Duration(pod.Containers[0].Lifecycle.PreStop.Sleep.Seconds) * time.Second
	assert.Positive(t, preStop)
	longest := preStop + cfg.HTTP.DrainTimeout + cfg.Servers[0].StopTimeout
	assert.Less(t, longest, time.Duration(pod.GraceSeconds)*time.Second)
}

// podRoot returns a directory that stands for the pod's file system, with the
// program at /patchbay. A user who is not root can write only to its volumes.
func podRoot(t *testing.T, pod podSpec) string {
	root, err := os.MkdirTemp("", "pod") // t.TempDir is closed to other users
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, os.RemoveAll(root)) })
	require.NoError(t, os.Chmod(root, 0o755))
	for _, mount := range pod.Containers[0].Mounts {
		require.NoError(t, os.MkdirAll(root+mount.Path, 0o755))
		if !mount.ReadOnly {
			require.NoError(t, os.Chmod(root+mount.Path, 0o777))
		}
	}
	path, err := exec.LookPath("patchbay")
	require.NoError(t, err)
	program, err := os.ReadFile(path)
	require.NoError(t, err)
	// A child that another test forks while the copy is open would make it "text file busy".
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	require.NoError(t, os.WriteFile(root+"/patchbay", program, 0o755))
	return root
}

func TestThePodsArgumentsAndConfigServeItsProbes(t *testing.T) {
	r := newRig(t)
	pod := shippedPod(t)
	container, root := pod.Containers[0], podRoot(t, pod)
	r.binary, r.home = root+"/patchbay", root
	r.env = map[string]string{"TEAM_TOKEN": secretOf("team"), "TMPDIR": root + "/tmp"}
	for _, variable := range container.Env {
		r.env[variable.Name] = root + variable.Value
	}
	if os.Geteuid() == 0 {
		user := &syscall.Credential{Uid: pod.Security.User, Gid: pod.Security.User}
		r.attributes = &syscall.SysProcAttr{Credential: user}
	}
	volume, name := filepath.Split(r.env["PATCHBAY_CONFIG"])
	project(t, volume, name, readManifest(t, "config.yaml"))

	// Only the address differs from the manifest, since a test listens on loopback.
	last, port := len(container.Args)-1, container.Ports[0]
	require.Equal(t, "serve", container.Args[0])
	require.Equal(t, fmt.Sprint("0.0.0.0:", port.Number), container.Args[last])
	p := r.serve(append(container.Args[1:last], "127.0.0.1:0")...)
	url := p.url()

	for _, probe := range []podProbe{container.Startup, container.Readiness, container.Liveness} {
		assert.Equal(t, port.Name, probe.Get.Port)
		assert.Equal(t, http.StatusOK, r.get(url, probe.Get.Path, nil).Status, probe.Get.Path)
	}
	assert.Equal(t, http.StatusUnauthorized, r.knock(url, nil).Status)
	assert.False(t, refused(r.as("team", url, legacy).Call("patchbay__status", nil)))
	r.succeed("status")

	require.NoError(t, p.cmd.Process.Signal(syscall.SIGTERM))
	assert.Zero(t, p.wait())
	for _, line := range p.log.All() {
		assert.Regexp(t, `"@level":"info"|there are no servers`, line)
	}
}
