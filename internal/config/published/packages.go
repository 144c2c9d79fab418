package published

import (
	"cmp"
	"slices"
	"strings"
)

func (c *converter) convertPackage(p packaged, entryVersion string) {
	l, known := launcherFor(p.kind())
	switch transport := cmp.Or(keyword(p.Transport.Type), "stdio"); {
	case !known:
		c.failf("patchbay runs only npm, pypi, oci and nuget packages")
	case transport != "stdio":
		c.failf("it serves %s and not stdio; start it yourself, and add its URL", excerpt(transport))
	case len(c.request.Headers) > 0:
		c.failf("a package takes no --header")
	}
	c.limitInputs(p.RuntimeArguments, p.PackageArguments, p.EnvironmentVariables)
	if c.err != nil {
		return
	}

	if p.Version == "" && c.request.Pin == "" && !p.isTaggedImage() {
		p.Version = scalar(entryVersion)
		c.warnf("the package names no version, so it gets the entry's")
	}
	pinned, err := l.pinned(p, c.request.Pin)
	if err != nil {
		c.err = err
		return
	}
	if p.RuntimeHint != "" && p.RuntimeHint != l.command {
		c.warnf("the entry suggests running it with %s; patchbay uses %s", excerpt(p.RuntimeHint), l.command)
	}

	c.plan.command = l.command
	c.plan.settings = slices.Clone(c.request.Env)
	for _, variable := range slices.Concat(p.EnvironmentVariables, c.envOfRuntimeArguments(p, l)) {
		c.addEnv(variable)
	}
	var serverArgs []Value
	for _, arg := range p.PackageArguments {
		serverArgs = append(serverArgs, c.argument(arg)...)
	}
	serverArgs = append(serverArgs, valuesOf(Expanding, c.request.Args...)...)
	c.plan.args = c.commandLine(l, pinned, serverArgs)
}

// commandLine puts the server's arguments where the launcher no longer reads them.
// For npx, uvx and docker that is after the package. dnx reads on until --.
func (c *converter) commandLine(l launcher, pinned string, serverArgs []Value) []Value {
	args := valuesOf(Text, l.before...)
	if l.command == "docker" {
		for _, variable := range c.plan.settings { // only by name, so that no list of processes shows a value
			args = append(args, valuesOf(Text, "-e", variable.Name)...)
		}
	}
	args = append(args, valuesOf(Expanding, c.request.LauncherArgs...)...)
	args = append(args, Text(pinned))
	args = append(args, valuesOf(Text, l.after...)...)
	if l.command == "dnx" && len(serverArgs) > 0 {
		args = append(args, Text("--"))
	}
	return append(args, serverArgs...)
}

func valuesOf(value func(string) Value, words ...string) (values []Value) {
	for _, word := range words {
		values = append(values, value(word))
	}
	return values
}

// argument returns the words for one of the server's own arguments.
func (c *converter) argument(arg input) []Value {
	var flag []Value
	label := cmp.Or(arg.ValueHint, arg.Name, "argument")
	if arg.isNamed() {
		label = arg.flag()
		flag = []Value{c.text(label)}
		if arg.Format == "boolean" && arg.Value == "" {
			return c.booleanFlag(arg)
		}
	}

	at := c.slotFor(label)
	value := c.resolve(arg, at)
	var words []Value
	for value != nil {
		words = append(words, flag...)
		words = append(words, value)
		// If a variable stands in for the value, nobody has answered, and so nobody is asked for another.
		if !arg.IsRepeated || !arg.IsRequired || arg.Value != "" || value[0].expands {
			break
		}
		question := c.question(arg, at)
		question.Another, question.Default = true, ""
		value = c.ask(question)
	}
	return words
}

// booleanFlag returns a flag that takes no value, if it is to be on. Few servers accept "--flag false".
func (c *converter) booleanFlag(arg input) []Value {
	if arg.Default == "true" || arg.IsRequired && arg.Default == "" {
		return []Value{Text(arg.flag())}
	}
	c.leaveUnset(arg.flag())
	return nil
}

func (in input) isNamed() bool {
	return in.Name != "" && (in.Type == "named" || in.Type != "positional" && in.Name[0] == '-')
}

// flag adds the dashes that some entries leave out of a name.
func (in input) flag() string {
	switch {
	case strings.HasPrefix(in.Name, "-"):
		return in.Name
	case len(in.Name) == 1:
		return "-" + in.Name
	}
	return "--" + in.Name
}
