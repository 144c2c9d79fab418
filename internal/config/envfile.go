package config

import (
	"errors"
	"strings"

	"github.com/joho/godotenv"

	"patchbay/internal/config/secrets"
	"patchbay/internal/config/textfile"
	"patchbay/internal/lazy"
)

// godotenv turns pa$SWORD into pa and "C:\Users" into C:Users. So each $, and
// each backslash that starts no escape, passes through it as a control character.
var (
	protect   = strings.NewReplacer("$", "\x00", `\\`, `\\`, `\n`, `\n`, `\r`, `\r`, `\"`, `\"`, `\`, "\x01")
	unprotect = strings.NewReplacer("\x00", "$", "\x01", `\`)
)

// trailingComment finds the comment after an unquoted value. godotenv misses it
// after an empty value, and cuts at the last # instead of the first.
var trailingComment = lazy.Regexp(`(?m)^([\w. \t]+=(?:[ \t]*[^\s'"].*?)??)[ \t]+#.*`)

// An envFile is a server's file of variables. It is read when first needed,
// since a remote server may have it from the defaults and no use for it.
type envFile struct {
	template  string
	opened    bool
	path      string // holds a placeholder if it is known only at launch
	variables map[string]string
}

// readEnvFile returns the variables in the server's envFile, if it has one.
func (x *expander) readEnvFile() map[string]string {
	f := &x.envFile
	if f.opened || f.template == "" {
		return f.variables
	}
	f.opened = true // first, since a variable in the path cannot come from the file
	path, complete := x.expand(x.homeInTemplate(f.template))
	if !complete {
		return nil
	}
	f.path = x.anchor(path)
	if hasPlaceholder(f.path) {
		return nil
	}
	data, err := x.readFile(f.path)
	if err == nil {
		f.variables, err = parseEnvFile(data)
	}
	if err != nil {
		x.failf("envFile %s: %v", f.path, err)
	}
	return f.variables
}

func (x *expander) readFile(path string) ([]byte, error) {
	if err := x.checkLinks(path); err != nil {
		return nil, err
	}
	if x.launch != nil {
		return secrets.ReadFile(x.launch.ctx, path)
	}
	return textfile.Read(path, maxFileSize)
}

// lookupInEnvFile returns "" unless the server's envFile gives the variable a value.
func (x *expander) lookupInEnvFile(name string) string {
	value := x.readEnvFile()[name]
	if hasPlaceholder(x.envFile.path) && x.references == deferReferences {
		return x.placeholder(x.envFile.path, name)
	}
	x.secrets.addVariable(name, value)
	return value
}

func parseEnvFile(data []byte) (map[string]string, error) {
	text, fault := decodeText(data)
	if fault != nil {
		return nil, fault.Err
	}
	// The library's own errors quote the file, secrets included.
	malformed := errors.New("each line must be NAME=value or a # comment, with its quotes closed")
	env, err := godotenv.Unmarshal(protect.Replace(trailingComment().ReplaceAllString(text, "$1")))
	if err != nil || strings.ContainsAny(text, "\x00\x01") {
		return nil, malformed
	}
	for name, protected := range env {
		if !variableName().MatchString(name) {
			return nil, malformed
		}
		env[name] = unprotect.Replace(protected)
	}
	return env, nil
}
