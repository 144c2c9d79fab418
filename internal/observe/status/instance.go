package status

import (
	"fmt"

	"patchbay/internal/call"
	"patchbay/internal/catalog"
	"patchbay/internal/catalog/pin"
	"patchbay/internal/config"
	"patchbay/internal/downstream/sandbox/egress"
	"patchbay/internal/observe/logs"
	"patchbay/registry"
)

// Instance is the state of a Server together with its settings, its pins and its current load.
type Instance struct {
	Server
	Settings  *config.Server
	Pins      *pin.Set
	Directory string // of its project or its client

	Refusals []egress.Refusal // by its sandbox

	Running, Queued int        // calls
	Journal         *logs.Tail // nil for a server that no client has needed yet
}

// Source returns the instance's part in a merged catalog.
func (i Instance) Source() registry.Source {
	return registry.Source{Settings: i.Settings, Catalog: i.Catalog, Withdrawn: !i.State.Offered(), Pins: i.Pins}
}

// User returns the name of the identity that an instance of user scope runs for. It is "" for any other.
func (i Instance) User() string { return i.Settings.Launch.Identity.Name }

// toolsHiddenFor returns the tools that are hidden for a reason. The empty reason gives those that are shown.
func (i Instance) toolsHiddenFor(reason registry.Reason) (tools []*call.Item) {
	for _, tool := range registry.Transform(i.Source(), catalog.Tools, nil) {
		if tool.Hidden == reason {
			tools = append(tools, tool.Item)
		}
	}
	return tools
}

// Tools returns the server's own names for the tools that it offers now.
func (i Instance) Tools() (names []string) {
	for _, tool := range i.toolsHiddenFor("") {
		names = append(names, tool.Key)
	}
	return names
}

// Withheld returns the tools that differ from their pins.
func (i Instance) Withheld() []pin.Change { return i.Pins.Changes(i.toolsHiddenFor(registry.Unpinned)) }

// PinNote says why tools are withheld, or returns "". It quotes nothing of theirs, since a model may read it.
func (i Instance) PinNote() string {
	why := "they are new or have changed since they were pinned"
	if i.Pins != nil && i.Pins.Err != nil {
		why = i.Pins.Err.Error()
	}
	if n := len(i.Withheld()); n > 0 {
		return fmt.Sprintf("has %d of its tools withheld, because %s; 'patchbay approve %s' shows them", n, why, i.Name)
	}
	return ""
}

// Advice returns the next step for a person whose server is not serving, or "".
func (i Instance) Advice() string {
	switch {
	case i.State == Stopped:
		return "It was stopped on purpose; 'patchbay start " + i.Name + "' starts it."
	case i.State == NeedsLogin && i.Settings.Launch.OAuth.Machine:
		return "It logs in as a machine, so check the clientId, clientSecret and scopes under its oauth."
	case i.State == NeedsLogin && i.User() != "":
		return i.User() + " gets a link to log in from the tool patchbay__login."
	case i.State == NeedsLogin:
		return "Run 'patchbay login " + i.Name + "' in a terminal; nothing needs a restart. " +
			"If the server takes a key instead, check its headers."
	case i.State == Ready || i.State == Starting || i.LastError == "":
		return ""
	case i.State == Idle && i.User() != "":
		return "The next call starts it."
	case i.LacksSecret:
		return "Make that secret available, and then run 'patchbay restart " + i.Name + "' if patchbay is running."
	case i.Settings.Problem != nil:
		return "Supply what is missing, in the config or in the environment that patchbay runs in."
	case i.Confined():
		return "It is confined, with sandbox: " + i.Settings.Launch.Sandbox.String() +
			". Beyond that it has only the system's folders, its runtime and a private home. " +
			"Grant what it lacks, such as the folder of its code."
	case i.Settings.Launch.Transport == config.Stdio:
		return "Check its command, args and cwd by running them in a terminal. " +
			"If that works, give it the variables that it needs with env or inheritEnv."
	}
	return "Check its url and headers, and that the server is running."
}
