package clients_test

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/stretchr/testify/require"

	"patchbay/internal/cli"
)

var update = flag.Bool("update", false, "rewrite the expected files of the scripts")

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"patchbay": func() { os.Exit(cli.Main(context.Background(), os.Args[1:])) }})
}

// TestScripts runs the scripts in testdata. $CONFIG is the default config, and
// $SETTINGS is the system's folder for settings.
func TestScripts(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the expected files hold Unix paths")
	}
	self, err := exec.LookPath("patchbay")
	require.NoError(t, err)
	testscript.Run(t, testscript.Params{
		Dir:           "testdata",
		UpdateScripts: *update,
		Setup: func(env *testscript.Env) error {
			settings := ".config"
			if runtime.GOOS == "darwin" {
				settings = "Library/Application Support"
			}
			env.Setenv("HOME", env.WorkDir)
			env.Setenv("SETTINGS", filepath.Join(env.WorkDir, settings))
			env.Setenv("CONFIG", filepath.Join(env.WorkDir, ".config/patchbay/config.yaml"))
			env.Setenv("SELF", self)
			env.Setenv("TOKEN", "from-the-environment")
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"save": save, "show": show, "swap": swap, "mode": mode, "status": status,
		},
	})
}

// save is "save FILE TARGET [windows]", which copies a file, perhaps with a BOM and CRLF.
func save(ts *testscript.TestScript, _ bool, args []string) {
	text, target := ts.ReadFile(args[0]), ts.MkAbs(args[1])
	if len(args) > 2 {
		text = "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n")
	}
	ts.Check(os.MkdirAll(filepath.Dir(target), 0o755))
	ts.Check(os.WriteFile(target, []byte(text), 0o644))
}

// show is "show FILE", which prints a file with names in place of the paths that vary.
func show(ts *testscript.TestScript, _ bool, args []string) {
	variables := strings.NewReplacer(ts.Getenv("SELF"), "$SELF", ts.Getenv("WORK"), "$WORK")
	fmt.Fprint(ts.Stdout(), variables.Replace(ts.ReadFile(args[0])))
}

// swap is "swap OLD NEW FILE...", which edits files as their user would.
func swap(ts *testscript.TestScript, _ bool, args []string) {
	for _, file := range args[2:] {
		text := ts.ReadFile(file)
		if !strings.Contains(text, args[0]) {
			ts.Fatalf("%s lacks %q", file, args[0])
		}
		ts.Check(os.WriteFile(ts.MkAbs(file), []byte(strings.Replace(text, args[0], args[1], 1)), 0o600))
	}
}

// mode is "mode MODE PATTERN", which checks every file that matches.
func mode(ts *testscript.TestScript, _ bool, args []string) {
	files, err := filepath.Glob(ts.MkAbs(args[1]))
	if err != nil || len(files) == 0 {
		ts.Fatalf("nothing matches %s", args[1])
	}
	for _, file := range files {
		info, err := os.Lstat(file)
		if ts.Check(err); !strings.HasPrefix(info.Mode().String(), args[0]) {
			ts.Fatalf("%s has mode %s", file, info.Mode())
		}
	}
}

// status is "status N PROGRAM ARGS...".
func status(ts *testscript.TestScript, _ bool, args []string) {
	if err := ts.Exec(args[1], args[2:]...); err == nil || err.Error() != "exit status "+args[0] {
		ts.Fatalf("want exit status %s, got %v", args[0], err)
	}
}
