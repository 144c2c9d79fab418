package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"patchbay/internal/catalog/schema"
	"patchbay/internal/config/suggest"
	"patchbay/internal/observe/redact"
	"patchbay/internal/wire"
)

// References let a small schema describe a huge tree, so the help shows only so much of one.
const (
	maxHelpDepth  = 6
	maxHelpNested = 500
)

// addToolHelp makes call's --help describe the tool, when one is named.
func (a *app) addToolHelp(callCommand *cobra.Command) {
	commandHelp := callCommand.HelpFunc()
	callCommand.SetHelpFunc(func(cmd *cobra.Command, args []string) {
		if cmd.Flags().NArg() == 0 {
			commandHelp(cmd, args)
			return
		}
		a.helpErr = cmd.Root().PersistentPreRunE(cmd, nil) // cobra does not run it for --help
		if a.helpErr == nil {
			a.helpErr = a.toolHelp(cmd, cmd.Flags().Arg(0))
		}
	})
}

func (a *app) toolHelp(cmd *cobra.Command, name string) error {
	cfg, err := a.loadShellConfig()
	if err != nil {
		return err
	}
	client, tool, err := a.connectToTool(cmd, cfg, name)
	if err != nil {
		return err
	}
	defer client.close()
	if tool != nil {
		printToolHelp(cmd.OutOrStdout(), name, tool)
		return nil
	}
	var list toolList
	if err := list.fetch(client); err != nil {
		return err
	}
	var names []string
	for _, known := range slices.Concat(list.listed, list.searched) {
		names = append(names, known.Get("name").Text())
	}
	reasons := append([]string{suggest.Unknown("tool", name, names)}, list.failures...)
	return errors.New(strings.Join(reasons, "; "))
}

func printToolHelp(w io.Writer, name string, tool wire.Value) {
	if description := strings.TrimSpace(tool.Get("description").Text()); description != "" {
		fmt.Fprintf(w, "%s\n\n", redact.Printable(description))
	}
	root := schema.Root(tool.Get("inputSchema"))
	parameters := root.Parameters()
	usage := []string{"patchbay call", name}
	for _, parameter := range parameters {
		if parameter.Required {
			usage = append(usage, fmt.Sprintf("%s=<%s>", parameter.Name, typeName(parameter.Schema)))
		}
	}
	if slices.ContainsFunc(parameters, func(p schema.Parameter) bool { return !p.Required }) {
		usage = append(usage, "[key=value ...]")
	}
	fmt.Fprintf(w, "Usage:\n  %s\n\n", redact.OneLine(strings.Join(usage, " ")))
	if len(parameters) == 0 {
		fmt.Fprintln(w, "It declares no parameters.")
		return
	}
	fmt.Fprintln(w, "Parameters:")
	printer := parameterPrinter{w: w}
	printer.print([]schema.Schema{root})
	fmt.Fprintln(w, "\nWrite an array or an object as JSON. 'patchbay call --help' shows the flags.")
}

type parameterPrinter struct {
	w      io.Writer
	nested int // how many members of nested objects it has printed
}

// print shows the members of the last object in path. The others are the objects that contain it.
func (p *parameterPrinter) print(path []schema.Schema) {
	margin := strings.Repeat("    ", len(path)-1) + "  "
	for _, parameter := range path[len(path)-1].Parameters() {
		if len(path) > 1 {
			p.nested++
		}
		fmt.Fprintf(p.w, "%s%s  %s\n", margin, redact.OneLine(parameter.Name), redact.OneLine(factsOf(parameter)))
		description := strings.TrimSpace(redact.Printable(parameter.Schema.Annotation("description").Text()))
		for line := range strings.Lines(description) {
			fmt.Fprintf(p.w, "%s    %s\n", margin, strings.TrimRight(line, "\n"))
		}
		inner := elementsOrSelf(parameter.Schema)
		switch {
		case len(inner.Parameters()) == 0:
		case slices.ContainsFunc(path, inner.Same):
			fmt.Fprintf(p.w, "%s    (nested as above)\n", margin)
		case len(path) == maxHelpDepth || p.nested >= maxHelpNested:
			fmt.Fprintf(p.w, "%s    ('patchbay tools --json' has its members)\n", margin)
		default:
			p.print(append(slices.Clip(path), inner))
		}
	}
}

func elementsOrSelf(s schema.Schema) schema.Schema {
	if slices.Contains(s.Types(), "array") {
		return s.Items()
	}
	return s
}

func factsOf(parameter schema.Parameter) string {
	facts := []string{typeName(parameter.Schema)}
	if parameter.Required {
		facts = append(facts, "required")
	}
	for _, keyword := range []string{"default", "format", "minimum", "maximum"} {
		if value := parameter.Schema.Annotation(keyword); value != nil {
			facts = append(facts, keyword+" "+string(value))
		}
	}
	var choices []string
	for _, choice := range elementsOrSelf(parameter.Schema).Choices() {
		choices = append(choices, string(choice))
	}
	if choices != nil {
		facts = append(facts, "one of "+strings.Join(choices, " | "))
	}
	return strings.Join(facts, ", ")
}

func typeName(s schema.Schema) string {
	types, elements := s.Types(), s.Items().Types()
	if i := slices.Index(types, "array"); i >= 0 && len(elements) > 0 {
		types[i] = "array of " + strings.Join(elements, "/")
	}
	return cmp.Or(strings.Join(types, " or "), "any")
}
