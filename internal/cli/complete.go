package cli

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"patchbay/internal/catalog"
	"patchbay/internal/catalog/schema"
	"patchbay/internal/config"
	"patchbay/internal/lazy"
	"patchbay/internal/observe/redact"
	"patchbay/internal/wire"
	"patchbay/registry"
)

// savedView merges the saved catalogs. It starts nothing, so it lacks the servers that have never run.
func (a *app) savedView(cfg *config.Config) *registry.View {
	profile := cfg.Profile(a.profile)
	var sources []registry.Source
	if stateDir, err := config.StateDir(); err == nil && !a.demo {
		store := catalog.Store{Dir: filepath.Join(stateDir, catalog.Folder), Redactor: new(redact.Redactor)}
		for _, server := range cfg.Servers {
			if profile.Has(server.Name) {
				saved := store.Load(store.LatestFor(server.Launch))
				sources = append(sources, registry.Source{Settings: server, Catalog: saved})
			}
		}
	}
	return registry.New(sources, registry.Options{MaxNameLength: cfg.MaxNameLength, Profile: profile})
}

// completeCall completes a tool's name, then its keys, and the values that its schema lists.
func (a *app) completeCall(_ *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	cfg, err := a.loadConfig()
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	view := a.savedView(cfg)
	if len(args) == 0 {
		return toolCompletions(view, len(cfg.Servers)), cobra.ShellCompDirectiveNoFileComp
	}
	route, ok := view.Find(catalog.Tools, args[0])
	if !ok {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	input := schema.Root(route.Definition.Get("inputSchema"))
	if key, _, hasKey := strings.Cut(typed, "="); hasKey {
		return valueCompletions(key, input.Property(key)), cobra.ShellCompDirectiveNoFileComp
	}
	var keys []string
	for _, parameter := range input.Parameters() {
		word := parameter.Name + "="
		given := slices.ContainsFunc(args[1:], func(arg string) bool { return strings.HasPrefix(arg, word) })
		if !given && plainWord().MatchString(word) {
			keys = append(keys, word)
		}
	}
	return keys, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
}

// plainWord matches what is safe to hand to a completion script, which may expand a server's text as shell code.
var plainWord = lazy.Regexp(`^[\w./=+-]+$`)

func toolCompletions(view *registry.View, sources int) (names []string) {
	for source := range sources {
		for _, tool := range view.Entries(catalog.Tools, source) {
			if tool.Hidden == "" {
				names = append(names, tool.Name)
			}
		}
	}
	return names
}

func valueCompletions(key string, value schema.Schema) (words []string) {
	choices := value.Choices()
	if slices.Contains(value.Types(), "boolean") {
		choices = append(choices, wire.True, wire.Value("false"))
	}
	for _, choice := range choices {
		if word := key + "=" + cmp.Or(choice.Text(), string(choice)); plainWord().MatchString(word) {
			words = append(words, word)
		}
	}
	return words
}

func (a *app) completeServers(_ *cobra.Command, args []string, _ string) (names []string, _ cobra.ShellCompDirective) {
	if cfg, err := a.loadConfig(); err == nil && len(args) == 0 {
		names = cfg.Names()
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

func (a *app) completeDisabled(_ *cobra.Command, args []string, _ string) (names []string, _ cobra.ShellCompDirective) {
	if cfg, err := a.loadConfig(); err == nil && len(args) == 0 {
		names = cfg.Disabled
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}
