package config

import (
	"cmp"
	"maps"
	"net/url"
	"os"
	"slices"
	"strings"

	"patchbay/internal/lazy"
)

// minSecretLength keeps values such as 1 from blanking out half of every log.
const minSecretLength = 4

// The patterns for names are matched against the output of snake.
var (
	secretName = lazy.Regexp(`token(_|$)|secret|passw|passphrase|credential|authorization|cookie|` +
		`(^|_)((api|access|private)?keys?|pass|pwd|pat|auth|bearer|jwt|sig|signature|dsn)(_|$)`)
	// publicName matches variables that hold a path or a fact about the user's session. Messages must show those.
	publicName = lazy.Regexp(`(^|_)(home|path|dir|folder|file|root|sock)$|^(xdg|lc|no)_|` +
		`^(pwd|oldpwd|user|username|logname|userprofile|homedrive|homepath|(local)?appdata|` +
		`tmp|temp|tmpdir|lang|shell|display)$`)

	wordBreak   = lazy.Regexp(`([a-z\d])([A-Z])|[-.]`)
	assignment  = lazy.Regexp(`(?s)^-*([\w.-]+)[=:]\s*(.+)`)
	credentials = lazy.Regexp(`(?i)\b(?:bearer|basic) +([^\s"']+)`)
	urlPassword = lazy.Regexp(`://[^\s:/]*:([^\s/]+)@`)
	jsonMember  = lazy.Regexp(`"([\w.-]+)"\s*:\s*"((?:[^"\\]|\\.)+)"`)
	urlQuery    = lazy.Regexp(`[?&;]([\w.-]+)=([^\s&;#"']+)`)
)

// A secretSet gathers the values that must not appear in logs and messages.
type secretSet map[string]bool

func (s secretSet) sorted() []string {
	return slices.SortedFunc(maps.Keys(s), func(a, b string) int {
		return cmp.Or(len(b)-len(a), strings.Compare(a, b))
	})
}

func (s secretSet) add(secret string) {
	secret = strings.TrimSpace(secret)
	if _, err := booleans.parse(secret); err != nil && len(secret) >= minSecretLength && !hasPlaceholder(secret) {
		s[secret] = true
	}
}

// addVariable records the value of a variable that the config refers to.
func (s secretSet) addVariable(name, value string) {
	if !publicName().MatchString(snake(name)) {
		s.add(value)
	}
}

// addLaunches searches each distinct value once, since defaults and aliases repeat them in every server.
func (s secretSet) addLaunches(launches ...Launch) {
	type variable struct{ name, value string }
	variables := map[variable]bool{}
	inherited := map[string]bool{}
	inheritsAll := false
	argLists := map[string][]string{}
	for _, l := range launches {
		s.addEmbedded(l.URL)
		for _, value := range l.Headers {
			s.add(value)
			s.addEmbedded(value)
		}
		for name, value := range l.Env {
			variables[variable{name, value}] = true
		}
		for _, name := range l.Inherit {
			inherited[name] = true
		}
		inheritsAll = inheritsAll || l.InheritAll
		argLists[strings.Join(l.Args, "\x00")] = l.Args
	}
	for v := range variables {
		s.addNamed(v.name, v.value)
	}
	for _, args := range argLists {
		s.addArgs(args)
	}
	for _, assigned := range os.Environ() {
		name, value, _ := strings.Cut(assigned, "=")
		// Proxy settings are always in use, and their URLs may hold a password.
		if inheritsAll || inherited[name] || strings.HasSuffix(snake(name), "_proxy") {
			s.addNamed(name, value)
		}
	}
}

// SecretsIn returns the secrets in an environment that the config was not expanded in, such as a window's.
func SecretsIn(environ []string) []string {
	s := secretSet{}
	s.addEnviron(environ)
	return s.sorted()
}

func (s secretSet) addEnviron(environ []string) {
	for _, variable := range environ {
		name, value, _ := strings.Cut(variable, "=")
		s.addNamed(name, value)
	}
}

// addArgs finds --key value, --key=value, KEY=value and "X-Key: value", also
// among the words of a script for sh -c.
func (s secretSet) addArgs(args []string) {
	for i, arg := range args {
		s.addAssignment(arg)
		if i > 0 && isFlag(args[i-1]) && !strings.HasPrefix(arg, "--") {
			s.addNamed(args[i-1], arg)
		}
		if words := strings.Fields(arg); len(words) > 1 {
			for i, word := range words {
				words[i] = strings.Trim(word, `"'`)
			}
			s.addArgs(words)
		}
	}
}

func isFlag(arg string) bool { return strings.HasPrefix(arg, "-") && !strings.ContainsAny(arg, "= ") }

func (s secretSet) addAssignment(arg string) {
	s.addEmbedded(arg)
	if m := assignment().FindStringSubmatch(arg); m != nil {
		s.addNamed(m[1], m[2])
		if inner := assignment().FindStringSubmatch(m[2]); inner != nil { // --env=KEY=value
			s.addNamed(inner[1], inner[2])
		}
	}
}

func (s secretSet) addNamed(name, value string) {
	if looksSecret(name) {
		s.add(value)
	}
	s.addEmbedded(value)
}

// addEmbedded finds the secrets that any text can hold: credentials of an
// Authorization header, members of JSON, and passwords and query values of URLs.
func (s secretSet) addEmbedded(text string) {
	for _, m := range credentials().FindAllStringSubmatch(text, -1) {
		s.add(m[1])
	}
	for _, m := range jsonMember().FindAllStringSubmatch(text, -1) {
		if looksSecret(m[1]) {
			s.add(m[2])
		}
	}
	for _, m := range urlPassword().FindAllStringSubmatch(text, -1) {
		s.addEscaped(m[1])
	}
	for _, m := range urlQuery().FindAllStringSubmatch(text, -1) {
		if looksSecret(m[1]) {
			s.addEscaped(m[2])
		}
	}
}

// addEscaped adds both forms, since a server may log either.
func (s secretSet) addEscaped(escaped string) {
	s.add(escaped)
	if plain, err := url.PathUnescape(escaped); err == nil {
		s.add(plain)
	}
}

func looksSecret(name string) bool {
	name = snake(strings.TrimLeft(name, "-"))
	return secretName().MatchString(name) && !publicName().MatchString(name)
}

// snake turns apiKey, API_KEY and api-key into api_key.
func snake(name string) string {
	return strings.ToLower(wordBreak().ReplaceAllString(name, "${1}_${2}"))
}
