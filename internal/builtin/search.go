package builtin

import (
	"context"
	"fmt"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"

	"patchbay/internal/call"
	"patchbay/internal/catalog"
	"patchbay/internal/catalog/schema"
	"patchbay/internal/config"
	"patchbay/internal/instances"
	"patchbay/internal/wire"
)

const (
	defaultMatches = 5
	maxMatches     = 50
	// maxSummary is how many characters describe a tool in a list.
	maxSummary = 120
	// serversBudget is how many bytes of server names a description holds.
	serversBudget = 2000
)

func searched(s *config.Server) bool { return s.SearchesAny() }

var searchTool = tool{
	name:   "patchbay__search",
	serves: searched,
	define: func(servers []string) []mcp.ToolOption {
		return readOnly("Finds tools that are not in your list, and returns their definitions. "+
			"Run one with patchbay__call. Search here before you conclude that there is no tool for a task. "+
			"It covers these servers: "+namesWithin(servers, serversBudget)+".",
			mcp.WithString("query", mcp.Description("What the tool should do, in a few words, or its name")),
			mcp.WithString("server",
				mcp.Description("Search only this server or, without a query, list all its tools in brief")),
			mcp.WithInteger("limit", mcp.Description(fmt.Sprintf(
				"How many tools to return; %d unless given, or %d in a list; at most %[2]d",
				defaultMatches, maxMatches))),
			mcp.WithInteger("offset", mcp.Description("Where a list goes on: the nextOffset of its last page")))
	},
	answer: (*Tools).search,
}

// namesWithin lists as many names as fit a budget of bytes.
func namesWithin(names []string, budget int) string {
	for i, name := range names {
		budget -= len(name) + len(", ")
		if budget < 0 {
			return strings.Join(append(names[:i:i], fmt.Sprintf("and %d more", len(names)-i)), ", ")
		}
	}
	return strings.Join(names, ", ")
}

const searchForm = `patchbay__search takes {"query": "some words"} to search, or {"server": "name"} to list. ` +
	`"limit" must be 1 or more, and "offset" 0 or more.`

func (t *Tools) search(ctx context.Context, c *call.Call, arguments wire.Value) call.Reply {
	query, server := strings.TrimSpace(arguments.Get("query").Text()), arguments.Get("server").Text()
	usual := int64(defaultMatches)
	if query == "" {
		usual = maxMatches
	}
	limit, limitOK := count(arguments.Get("limit"), usual)
	offset, offsetOK := count(arguments.Get("offset"), 0)
	if query == "" && server == "" || !limitOK || limit == 0 || !offsetOK {
		return call.ToolError(searchForm)
	}
	scope := t.Instances.Await(ctx, c.Caller, (*instances.CallerScope).Listable)
	v := scope.View()
	if refusal, ok := checkServer(v, server, searched); !ok {
		return refusal
	}
	v.Revalidate(catalog.Tools)
	limit = min(limit, maxMatches)
	var found wire.Object
	if query == "" {
		found = listPage(v.Searched(server), offset, limit)
	} else {
		tools := wire.Array(matches(v.Search(query, server, int(limit)), query)...)
		found = found.With("tools", tools.Compact()) // a model pays for the server's spacing too
	}
	if missing := unsearched(scope, server); missing != nil {
		hint := "These servers offer no tools now, and were not searched: " + namesWithin(missing, serversBudget) + "."
		found = found.With("hint", wire.String(hint))
	}
	return structured(found...)
}

// unsearched describes the servers that a search should have covered, and that are down or need a login.
// Otherwise the model would take their tools for ones that do not exist.
func unsearched(scope *instances.CallerScope, only string) (servers []string) {
	v := scope.View()
	for i, member := range scope.Members {
		name, source := member.Settings.Name, v.Sources[i]
		wanted := v.Shows(i) && searched(member.Settings) && (only == "" || only == name)
		if wanted && (source.Catalog == nil || source.Withdrawn) {
			state := fmt.Sprintf("%q is %s: %s", name, member.Status.State, member.Status.Cause())
			servers = append(servers, strings.TrimSuffix(state, ": "))
		}
	}
	return servers
}

// matches keeps of each definition what a model needs to choose and to call the tool.
// A query that is a tool's name gets that one alone, and whole.
func matches(definitions []wire.Value, query string) []wire.Value {
	if len(definitions) > 0 && definitions[0].Get("name").Text() == query {
		return definitions[:1]
	}
	for i, definition := range definitions {
		lean := definition.Object().Without("outputSchema", "icons", "_meta")
		definitions[i] = lean.With("inputSchema", schema.Lean(lean.Get("inputSchema"))).Value()
	}
	return definitions
}

// listPage gives the name and the first words of some of a server's tools.
func listPage(tools []wire.Object, offset, limit int64) wire.Object {
	total := int64(len(tools))
	start := min(offset, total)
	end := min(start+limit, total)
	var page []wire.Value
	for _, tool := range tools[start:end] {
		brief := wire.Object{wire.Field("name", tool.Get("name"))}
		if summary := summaryOf(tool.Get("description").Text()); summary != "" {
			brief = brief.With("description", wire.String(summary))
		}
		page = append(page, brief.Value())
	}
	reply := wire.Object{wire.Field("tools", wire.Array(page...)), wire.Field("total", wire.Int(total))}
	if end < total {
		reply = reply.With("nextOffset", wire.Int(end))
	}
	return reply.With("hint", wire.String("Search for a tool's name to get its parameters."))
}

// summaryOf returns the first sentence of a description, or the beginning of it.
func summaryOf(description string) string {
	summary, _, _ := strings.Cut(strings.TrimSpace(description), "\n")
	if sentence, _, found := strings.Cut(summary, ". "); found {
		summary = sentence + "."
	}
	if runes := []rune(summary); len(runes) > maxSummary {
		return string(runes[:maxSummary]) + "…"
	}
	return strings.TrimSpace(summary)
}
