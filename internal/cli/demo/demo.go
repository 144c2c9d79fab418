// Package demo holds the sample servers behind --demo. They let a newcomer try
// patchbay with no config and nothing else installed.
package demo

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/go-hclog"
	"github.com/mark3labs/mcp-go/mcp"

	"patchbay/internal/era/front"
	"patchbay/internal/upstream"
)

const maxMessageSize = 64 << 20

type sample struct {
	instructions string
	tools        func() []tool
}

var samples = map[string]sample{
	"time": {"Tells and converts times. Zones are IANA names, such as Europe/Paris.", timeTools},
	"text": {"Counts and hashes text exactly. Call crash to watch patchbay restart this server.", textTools},
}

// Serve runs the named sample server until in ends or ctx is cancelled. It is
// meant to have a process to itself, since the text server's crash tool exits.
func Serve(ctx context.Context, name string, in io.Reader, out io.Writer) error {
	chosen, ok := samples[name]
	if !ok {
		names := slices.Sorted(maps.Keys(samples))
		return fmt.Errorf("no demo server is named %q; there are %s", name, strings.Join(names, " and "))
	}
	eras := front.New(server{chosen.instructions, chosen.tools()})
	limits := upstream.Options{Log: hclog.NewNullLogger(), MaxMessageSize: maxMessageSize}
	return upstream.ServeStdio(ctx, in, out, eras, front.Connection{}, limits)
}

// Config returns a patchbay config, in JSON, that runs each sample server as
// "executable demo-server NAME".
func Config(executable string) []byte {
	type entry struct {
		Command string   `json:"command"`
		Args    []string `json:"args"`
	}
	servers := map[string]entry{}
	for name := range samples {
		servers[name] = entry{executable, []string{"demo-server", name}}
	}
	config, _ := json.Marshal(map[string]map[string]entry{"mcpServers": servers}) // Strings always encode.
	return config
}

// readOnly marks a tool that only computes, which clients may run unasked.
var readOnly = mcp.WithToolAnnotation(mcp.ToolAnnotation{ReadOnlyHint: new(true), OpenWorldHint: new(false)})
