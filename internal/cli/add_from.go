package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/spf13/cobra"

	"patchbay/internal/config/clients"
	"patchbay/internal/config/edit"
	"patchbay/internal/config/published"
	"patchbay/internal/observe/redact"
)

// fromFlags are the flags of add that go only with --from.
type fromFlags struct {
	source, use, pin string
	launcherArgs     []string
	yes, dryRun      bool
}

func (f *fromFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.source, "from", "", "convert this `entry`: NAME[@VERSION] in the MCP registry, or a server.json")
	flags.StringVar(&f.use, "use", "", "with --from, `which` to run: npm, pypi, oci, nuget, remote, or a number")
	flags.StringVar(&f.pin, "pin", "", "with --from, run this `version` of the package, or this tag or digest")
	flags.StringArrayVar(&f.launcherArgs, "launcher-arg", nil,
		"with --from, pass a `word` to npx, uvx, docker or dnx; may be repeated")
	flags.BoolVarP(&f.yes, "yes", "y", false, "with --from, add it without asking for agreement")
	flags.BoolVar(&f.dryRun, "dry-run", false, "with --from, only show what would run")
}

// refuseWithoutFrom keeps a flag such as --dry-run from being ignored.
func refuseWithoutFrom(cmd *cobra.Command) error {
	for _, name := range []string{"use", "pin", "launcher-arg", "yes", "dry-run"} {
		if cmd.Flags().Changed(name) {
			return usagef("--%s goes only with --from; a command and its own flags go after --", name)
		}
	}
	return nil
}

// publishedServer converts the entry that --from names and gets the user's agreement. After a dry run it returns nil.
func (a *app) publishedServer(cmd *cobra.Command, args []string, flags *addFlags) (*edit.Node, error) {
	request, err := flags.request(cmd, args)
	if err != nil {
		return nil, err
	}
	cfg, err := a.openConfig()
	if err != nil {
		return nil, err
	}
	// A name that is taken should cost no look-up and no answers.
	if err := tryAdd(*cfg, request.Name, edit.Object().With("command", edit.String("trial"))); err != nil {
		return nil, usageError{err}
	}
	entry, err := readEntry(cmd, flags.from.source)
	if err != nil {
		return nil, err
	}
	method, err := entry.Choose(request)
	if err != nil {
		return nil, err
	}

	out := cmd.OutOrStdout()
	questions := newInterview(cmd, request.Name)
	if questions != nil && !flags.from.dryRun {
		out = cmd.ErrOrStderr() // with the questions, wherever stdout goes
		request.Ask = questions.ask
	}
	printEntry(out, entry, method)
	plan, err := entry.Convert(method, request)
	if err != nil {
		return nil, err
	}
	if err := tryAdd(*cfg, request.Name, plan.Server()); err != nil {
		return nil, fmt.Errorf("the entry does not make a valid server: %w", err)
	}
	unconfinable := checkConfinable(plan.Server())
	if flags.sandbox && unconfinable != nil {
		return nil, unconfinable
	}
	printPlan(out, plan, cfg)
	switch {
	case flags.sandbox:
		fmt.Fprintln(out, "\nIt will be confined, with sandbox: true.")
	case unconfinable == nil && cfg.Root.Get("defaults", "sandbox") == nil && runtime.GOOS != "windows":
		fmt.Fprintln(out, "\nIt will run as you, with all your files. --sandbox would confine it.")
	}
	warnOfPlan(cmd, plan)

	switch {
	case flags.from.dryRun:
		say(cmd, "\nThis was a dry run, and nothing was written.")
		return nil, nil
	case questions == nil && flags.from.yes:
		return plan.Server(), nil
	case questions == nil:
		return nil, errors.New("nothing was written, since there is no terminal to ask on; --yes agrees to the above")
	case !flags.from.yes && !agrees(cmd, fmt.Sprintf("\nAdd it as %s, and let it run?", redact.OneLine(request.Name))):
		return nil, errors.New("nothing was written")
	}
	return plan.Server(), questions.storeSecrets()
}

// tryAdd takes a copy of the config, so the caller's stays as it is.
func tryAdd(cfg clients.Config, name string, server *edit.Node) error { return cfg.Add(name, server) }

func (f *addFlags) request(cmd *cobra.Command, args []string) (published.Request, error) {
	dash := cmd.ArgsLenAtDash()
	if onlyNameBeforeDash := dash == 1 || dash < 0 && len(args) == 1; !onlyNameBeforeDash {
		return published.Request{}, usagef("write NAME --from ENTRY, and any arguments for the server after --")
	}
	env, envErr := withEnv(edit.Object(), f.env)
	headers, headersErr := withHeaders(edit.Object(), f.headers)
	return published.Request{
		Name:         args[0],
		Use:          f.from.use,
		Pin:          f.from.pin,
		Env:          settingsOf(env.Get("env")),
		Headers:      settingsOf(headers.Get("headers")),
		LauncherArgs: f.from.launcherArgs,
		Args:         args[1:],
	}, cmp.Or(envErr, headersErr)
}

func settingsOf(table *edit.Node) (settings []published.Setting) {
	for _, member := range table.Members() {
		settings = append(settings, published.Setting{Name: member.Key, Value: published.Expanding(member.Text)})
	}
	return settings
}

// readEntry reads a file if there is one, and else asks the registry. A mistyped path is not sent there.
func readEntry(cmd *cobra.Command, source string) (*published.Entry, error) {
	info, err := os.Stat(source)
	if err == nil && !info.IsDir() || strings.EqualFold(filepath.Ext(source), ".json") {
		return published.ReadFile(source)
	}
	if !published.IsName(source) {
		return nil, usagef("--from wants a server.json or a name such as com.example/wiki, and %q is neither; "+
			"'patchbay find WORDS' searches for names", source)
	}
	registry, err := published.NewRegistry()
	if err != nil {
		return nil, usageError{err}
	}
	return registry.Get(cmd.Context(), source)
}

func printEntry(w io.Writer, entry *published.Entry, chosen published.Method) {
	fmt.Fprintln(w, brief(entry.Name+" "+entry.Version+": "+entry.Description))
	if entry.Deprecated() {
		fmt.Fprintln(w, brief("This entry is deprecated. "+entry.StatusMessage))
	}
	if methods := entry.Methods(); len(methods) > 1 {
		fmt.Fprintf(w, "\nThis uses number %d of these. --use chooses another.\n", chosen.Number)
		for _, method := range methods {
			fmt.Fprintln(w, " ", method)
		}
	}
}

func printPlan(w io.Writer, plan *published.Plan, cfg *clients.Config) {
	fmt.Fprintf(w, "\n  %s\n", strings.Join(plan.Lines(), "\n  "))
	if keys := launchDefaults(cfg, plan); len(keys) > 0 {
		fmt.Fprintf(w, "\nIt also gets these from the config's defaults: %s\n", strings.Join(keys, ", "))
	}
	if len(plan.Optional) > 0 {
		fmt.Fprintf(w, "\nOptional, and not set: %s\n", strings.Join(plan.Optional, ", "))
	}
	if len(plan.Variables) == 0 {
		return
	}
	fmt.Fprintln(w, "\nIt needs these variables in patchbay's environment:")
	for _, variable := range plan.Variables {
		name := variable.Name
		if os.Getenv(name) != "" {
			name += " (set here, so the server would get that value)"
		}
		fmt.Fprintln(w, strings.TrimRight("  "+name+"  "+brief(variable.Description), " "))
		if len(variable.Choices) > 0 {
			fmt.Fprintln(w, "    One of:", brief(strings.Join(variable.Choices, ", ")))
		}
	}
}

// launchDefaults returns the keys under defaults that hand the new server more than the plan shows.
func launchDefaults(cfg *clients.Config, plan *published.Plan) (present []string) {
	keys := []string{"env", "envFile", "inheritEnv", "cwd", "sandbox"}
	if plan.Command() == "" {
		keys = []string{"headers", "oauth"}
	}
	for _, key := range keys {
		if cfg.Root.Get("defaults", key) != nil {
			present = append(present, key)
		}
	}
	return present
}

func warnOfPlan(cmd *cobra.Command, plan *published.Plan) {
	for _, warning := range plan.Warnings {
		warnf(cmd, "%s", warning)
	}
	if _, err := exec.LookPath(plan.Command()); err != nil && plan.Command() != "" {
		warnf(cmd, "%s is not on your PATH", plan.Command())
	}
}
