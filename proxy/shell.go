package proxy

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"patchbay/internal/call"
	"patchbay/internal/catalog"
	"patchbay/internal/instances"
	"patchbay/internal/observe/status"
	"patchbay/internal/wire"
)

// findTool answers call.FindTool. Saved catalogs spare starting the servers, unless they are too old to have the name.
func (r *router) findTool(ctx context.Context, caller *call.Caller, name string) call.Reply {
	tool := definitionOf(r.instances.AwaitLists(ctx, caller), name)
	if tool == nil {
		var starting sync.WaitGroup
		for _, member := range r.instances.Await(ctx, caller, allAttempted).Members {
			if member.Status.State == status.Idle {
				starting.Go(func() { _ = member.Instance.Start(ctx) }) // the call will name a failure that matters
			}
		}
		starting.Wait()
		tool = definitionOf(r.instances.View(caller), name)
	}
	if tool == nil {
		return call.Result()
	}
	return call.Result(wire.Field("tool", tool))
}

func definitionOf(v *instances.View, name string) wire.Value {
	if slices.Contains(v.Own(), name) {
		for tool := range v.List(catalog.Tools).Each {
			if tool.Get("name").Text() == name {
				return tool
			}
		}
	}
	if route, ok := v.Find(catalog.Tools, name); ok {
		return route.Definition.Value()
	}
	return nil
}

// awaitServers answers call.AwaitServers.
func (r *router) awaitServers(ctx context.Context, caller *call.Caller) call.Reply {
	scope := r.instances.Await(ctx, caller, allAttempted)
	var failures, searched []wire.Value
	for source, member := range scope.Members {
		switch now := member.Status; {
		case now.State == status.Stopped:
			failures = append(failures, wire.String(fmt.Sprintf("server %q is stopped", now.Name)))
		case now.State != status.Ready && now.State != status.Idle && now.LastError != "":
			failures = append(failures, wire.String(fmt.Sprintf("server %q %s", now.Name, now.Cause())))
		}
		for _, tool := range scope.View().Entries(catalog.Tools, source) {
			if tool.Searched && tool.Hidden == "" {
				searched = append(searched, tool.Definition.With("name", wire.String(tool.Name)).Value())
			}
		}
	}
	return call.Result(wire.Field("failures", wire.Array(failures...)), wire.Field("searched", wire.Array(searched...)))
}

func allAttempted(scope *instances.CallerScope) bool {
	return !slices.ContainsFunc(scope.Members, func(m *instances.Member) bool { return m.Status.FirstStart })
}
