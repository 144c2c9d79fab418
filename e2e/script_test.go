package e2e

import (
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"patchbay/internal/mcptest"
)

// TestScripts runs the scripts in testdata. Their configs can start a server
// with the command $SERVER and the arguments $FLAG and $GOOD, $NEW or $BROKEN.
func TestScripts(t *testing.T) {
	t.Parallel()
	good, recent, broken := scriptServer(t, legacy), scriptServer(t, modern), scriptServer(t, legacy)
	broken.OnStart(failToStart)
	vars := map[string]string{"GORACE": watchRaces(t), "PATCHBAY_NOTIFY": "off"}
	for name, s := range map[string]*mcptest.Server{"GOOD": good, "NEW": recent, "BROKEN": broken} {
		program, args := s.Command()
		vars["SERVER"], vars["FLAG"], vars[name] = program, args[0], args[1]
	}

	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			env.Setenv("HOME", env.WorkDir)
			env.Setenv("USERPROFILE", env.WorkDir)
			for name, value := range vars {
				env.Setenv(name, value)
			}
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"status": exitsWith},
	})
}

// exitsWith is the script command "status N PROGRAM ARGS...".
func exitsWith(ts *testscript.TestScript, _ bool, args []string) {
	if err := ts.Exec(args[1], args[2:]...); err == nil || err.Error() != "exit status "+args[0] {
		ts.Fatalf("want exit status %s, got %v", args[0], err)
	}
}

func scriptServer(t *testing.T, era era) *mcptest.Server {
	s := mcptest.NewServer(t, "server", era)
	s.AddTool("typed", func(c *mcptest.Call) { c.Reply(mcptest.Text(string(c.Params.Get("arguments")))) })
	s.AddTool("sulk", replying(mcptest.Text("not today").With(object{"isError": true})))
	image := []object{{"type": "image", "mimeType": "image/png", "data": "iVBORw=="}}
	s.AddTool("draw", replying(object{"content": image}))
	properties := object{}
	for _, kind := range []string{"string", "integer", "number", "boolean", "array", "object"} {
		properties[kind] = object{"type": kind}
	}
	s.SetList(mcptest.Tools, append(tools("crash", "sulk", "draw"), object{
		"name": "typed", "description": "Repeats its \x1b[31marguments.",
		"inputSchema": object{"type": "object", "properties": properties},
	})...)
	return s
}
