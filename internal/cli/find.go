package cli

import (
	"cmp"
	"strings"

	"github.com/spf13/cobra"

	"patchbay/internal/config/published"
)

func findCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "find WORDS...",
		Short: "Search the MCP registry for servers",
		Long: `Search the MCP registry, or the one that PATCHBAY_REGISTRY names. A server is
found if one word is in its name, and the others are in its name or description.`,
		Example:           "  patchbay find postgres\n  patchbay add db --from com.example/postgres",
		Args:              cobra.MinimumNArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			return find(cmd, strings.TrimSpace(strings.Join(args, " ")))
		},
	}
}

func find(cmd *cobra.Command, words string) error {
	if words == "" {
		return usagef("find needs a word to search for")
	}
	registry, err := published.NewRegistry()
	if err != nil {
		return usageError{err}
	}
	results, err := registry.Search(cmd.Context(), words)
	if err != nil {
		return err
	}
	if len(results.Entries) == 0 {
		say(cmd, "No server matches %q. The registry searches names, so try one word of three letters or more.", words)
	} else {
		printEntries(cmd, results.Entries)
	}
	if results.Partial {
		warnf(cmd, "the registry has more matches than were read; a rarer word finds the rest")
	}
	return nil
}

func printEntries(cmd *cobra.Command, entries []*published.Entry) {
	rows := [][]string{{"NAME", "VERSION", "RUNS AS", "DESCRIPTION"}}
	for _, entry := range entries {
		description := brief(entry.Description)
		if entry.Deprecated() {
			description = "(deprecated) " + description
		}
		kinds := cmp.Or(strings.Join(entry.Kinds(), ","), "-")
		rows = append(rows, []string{brief(entry.Name), truncate(entry.Version, 20), truncate(kinds, 30), description})
	}
	printTable(cmd.OutOrStdout(), rows)
	if isTerminal(cmd.OutOrStdout()) {
		say(cmd, "\n'patchbay add NAME --from %s' adds the first.", brief(entries[0].Name))
	}
}
