package proxy

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"

	"patchbay/internal/catalog"
	"patchbay/internal/config"
	"patchbay/internal/observe/page"
	"patchbay/internal/observe/status"
	"patchbay/internal/policy"
	"patchbay/internal/version"
	"patchbay/registry"
)

// bytesPerToken is the usual rule of thumb. Each model has a tokenizer of its own.
const bytesPerToken = 4

// admin returns what the HTTP endpoint shows to an operator.
func (c controls) admin() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("/", page.ReadOnly(func(context.Context) []page.Snapshot { return []page.Snapshot{c.Snapshot()} }))
	mux.Handle("GET /metrics", c.events.Metrics(func() []status.Instance {
		instances, _ := c.Servers()
		return instances
	}))
	return mux
}

func (c controls) Snapshot() page.Snapshot {
	cfg := c.Config()
	snapshot := page.Snapshot{
		PID: os.Getpid(), Version: version.String(), ConfigError: c.ConfigError(), AuditLost: c.AuditLost(),
		Waiting: c.Waiting(), Recent: c.events.Recent(), Disabled: cfg.Disabled,
		History: cmp.Or(cfg.History, config.HistoryMemory), HistoryProblem: c.History().Problem(),
	}
	servers := c.instancesByServer()
	view, profile := c.merge(cfg, servers), cfg.Profile(c.profile)
	source := 0
	for _, instances := range servers {
		listed := withCatalog(instances)
		var tools []registry.Entry
		if profile.Has(listed.Name) {
			tools = view.Entries(catalog.Tools, source)
			source++
		} else {
			tools = registry.Transform(listed.Source(), catalog.Tools, profile)
		}
		server := c.describe(instances)
		server.Tools, server.Notes = c.describeTools(listed, tools)
		snapshot.Servers = append(snapshot.Servers, server)
	}
	return snapshot
}

func (c controls) describe(instances []status.Instance) page.Server {
	server := page.Server{Name: instances[0].Name, Usage: c.Usage(instances[0].Name)}
	for _, in := range instances {
		shown := page.Instance{
			State: in.State, PID: in.PID, Directory: in.Directory, Uptime: in.Uptime(), Restarts: in.Restarts,
			LastError: in.LastError, Advice: in.Advice(), Confined: in.Confined(), SandboxNote: in.SandboxNote(),
			Identity: in.User(),
		}
		if in.Journal != nil {
			shown.Log = in.Journal.Lines()
		}
		server.Instances = append(server.Instances, shown)
	}
	if changes := c.Withheld(server.Name); len(changes) > 0 {
		server.Changes, server.Digest = policy.Diff(changes), digestOf(changes)
	}
	return server
}

// instancesByServer returns the instances of each server, of which there is at least one.
func (c controls) instancesByServer() (servers [][]status.Instance) {
	all, _ := c.Servers()
	for i, in := range all {
		if i == 0 || in.Name != all[i-1].Name {
			servers = append(servers, nil)
		}
		servers[len(servers)-1] = append(servers[len(servers)-1], in)
	}
	return servers
}

// withCatalog returns the instance whose tools stand for those of its server.
func withCatalog(instances []status.Instance) status.Instance {
	i := slices.IndexFunc(instances, func(in status.Instance) bool { return in.Catalog != nil })
	return instances[max(i, 0)]
}

// merge returns the catalog that a client with this proxy's own profile would have, whichever its instances.
func (c controls) merge(cfg *config.Config, servers [][]status.Instance) *registry.View {
	profile := cfg.Profile(c.profile)
	var sources []registry.Source
	for _, instances := range servers {
		if in := withCatalog(instances); profile.Has(in.Name) {
			sources = append(sources, in.Source())
		}
	}
	return registry.New(sources, registry.Options{MaxNameLength: cfg.MaxNameLength, Profile: profile})
}

func (c controls) describeTools(in status.Instance, entries []registry.Entry) (tools []page.Tool, notes []string) {
	if in.Catalog == nil {
		return nil, nil
	}
	short := func(text string) string { return fmt.Sprintf("%.200s", c.redactor.Clean(text)) }
	for _, entry := range entries {
		summary, _, _ := strings.Cut(strings.TrimSpace(entry.Definition.Get("description").Text()), "\n")
		tools = append(tools, page.Tool{
			Name:    short(cmp.Or(entry.Name, entry.Item.Key)),
			Summary: short(summary),
			Tokens:  entry.Definition.Size() / bytesPerToken,
			Hidden:  whyUnlisted(entry, in.State),
			Guarded: in.Settings.Confirm.Match(entry.Item.Key),
		})
	}
	for _, note := range in.Catalog.Lists[catalog.Tools].Notes {
		notes = append(notes, c.redactor.Clean(note))
	}
	return tools, notes
}

// whyUnlisted words the transform's verdict for the page.
func whyUnlisted(entry registry.Entry, state status.State) string {
	switch {
	case entry.Hidden == registry.ServerDown:
		return "server " + string(state)
	case entry.Hidden == "" && entry.Searched:
		return "found by search only"
	}
	return string(entry.Hidden)
}
