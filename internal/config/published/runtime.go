package published

import (
	"cmp"
	"slices"
	"strings"
)

// envOfRuntimeArguments returns the variables that an entry sets with docker's -e, and warns of its other arguments
// for the launcher. None of those is passed on, since they can run another program or open the host to a container.
func (c *converter) envOfRuntimeArguments(p packaged, l launcher) (env []input) {
	var leftOut []string
	args := p.RuntimeArguments
	for i := 0; i < len(args); i++ {
		arg := args[i]
		if l.command == "docker" && isEnvFlag(arg) {
			hasOwnValue := arg.isNamed() && arg.Value != ""
			if !hasOwnValue && i+1 < len(args) && !args[i+1].isNamed() {
				i++
				arg = args[i]
			}
			env = append(env, envOfFlag(arg))
		} else if words := wordsOf(arg); !isImplied(words, p, l) {
			leftOut = append(leftOut, words...)
		}
	}
	if len(leftOut) > 0 {
		for i, word := range leftOut {
			leftOut[i] = excerpt(word)
		}
		c.warnf("left out the entry's arguments for %s: %s\n"+
			"If the server needs one, give it with --launcher-arg, or after -- if it is the server's own.",
			l.command, strings.Join(leftOut, " "))
	}
	return env
}

func isEnvFlag(arg input) bool {
	words := wordsOf(arg)
	return len(words) > 0 && (words[0] == "-e" || words[0] == "--env")
}

// envOfFlag turns the NAME or NAME=value after -e into an input.
func envOfFlag(arg input) input {
	name, value, _ := strings.Cut(string(arg.Value), "=")
	arg.Name, arg.Value, arg.Default = name, scalar(value), ""
	// In -e KEY={KEY} the braces cannot be meant as text.
	if value == "{"+name+"}" && arg.Variables == nil {
		arg.Value, arg.IsRequired = "", true
	}
	return arg
}

func wordsOf(arg input) (words []string) {
	if arg.isNamed() {
		words = append(words, arg.flag())
	}
	if value := cmp.Or(arg.Value, arg.Default); value != "" {
		words = append(words, string(value))
	}
	return words
}

// isImplied reports whether the words only repeat what patchbay passes anyway: its own flags, or the package.
func isImplied(words []string, p packaged, l launcher) bool {
	own := slices.Concat(l.before, l.after, []string{"--yes", "--interactive", "true"})
	name := withoutVersion(p.identifier())
	return !slices.ContainsFunc(words, func(word string) bool {
		return !slices.Contains(own, word) && withoutVersion(word) != name
	})
}

func withoutVersion(word string) string {
	if end := strings.LastIndexAny(word, "@:"); end > 0 {
		word = word[:end]
	}
	return strings.TrimPrefix(word, "docker.io/")
}
