package process

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
)

// safeBase names, in upper case, what programs need in order to run. Nothing
// that holds a token or grants access, such as SSH_AUTH_SOCK, belongs here.
var safeBase = strings.Fields(`
	PATH HOME USER LOGNAME SHELL TERM TZ LANG LANGUAGE TMPDIR TMP TEMP
	LC_ALL LC_COLLATE LC_CTYPE LC_MESSAGES LC_MONETARY LC_NUMERIC LC_TIME
	XDG_CACHE_HOME XDG_CONFIG_HOME XDG_CONFIG_DIRS XDG_DATA_HOME XDG_DATA_DIRS XDG_STATE_HOME XDG_RUNTIME_DIR
	DISPLAY WAYLAND_DISPLAY XAUTHORITY
	HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY
	PATCHBAY_ANCESTORS
	SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS REQUESTS_CA_BUNDLE CURL_CA_BUNDLE

	SYSTEMROOT SYSTEMDRIVE WINDIR COMSPEC PATHEXT OS COMPUTERNAME PROCESSOR_ARCHITECTURE NUMBER_OF_PROCESSORS
	USERNAME USERDOMAIN USERPROFILE HOMEDRIVE HOMEPATH APPDATA LOCALAPPDATA ALLUSERSPROFILE PUBLIC
	PROGRAMDATA PROGRAMFILES PROGRAMFILES(X86) PROGRAMW6432 COMMONPROGRAMFILES COMMONPROGRAMFILES(X86) PSMODULEPATH
`)

// An environment is a list of NAME=value. As in [exec.Cmd], the last entry
// for a name counts.
type environment []string

func environmentFor(spec Spec) (environment, error) {
	env := append(environment{}, spec.Inherited()...) // never nil, which would inherit everything
	for name, value := range spec.Env {
		if name == "" || strings.ContainsAny(name, "=\x00") {
			return nil, fmt.Errorf("%q cannot be the name of an environment variable", name)
		}
		if strings.ContainsRune(value, 0) {
			return nil, fmt.Errorf("the environment variable %s holds a NUL byte", name)
		}
		env = append(env, name+"="+value)
	}
	return env, nil
}

// source returns the environment that the child inherits from.
func (s Spec) source() []string {
	if s.Environ == nil {
		return os.Environ()
	}
	return s.Environ
}

// Inherited returns the entries that the child inherits, without those that Env replaces.
func (s Spec) Inherited() []string {
	return slices.DeleteFunc(slices.Clone(s.source()), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		_, replaced := s.Env[name]
		return replaced || !s.inherits(name)
	})
}

func (s Spec) inherits(name string) bool {
	// The base ignores case everywhere, because names such as http_proxy are used in both cases.
	return s.InheritAll || slices.Contains(safeBase, strings.ToUpper(name)) ||
		slices.ContainsFunc(s.Inherit, func(wanted string) bool { return sameName(wanted, name) })
}

// Getenv is os.Getenv for the given environment.
func Getenv(environ []string, wanted string) string {
	for _, entry := range slices.Backward(environ) {
		if name, value, _ := strings.Cut(entry, "="); sameName(name, wanted) {
			return value
		}
	}
	return ""
}

func sameName(a, b string) bool {
	return a == b || runtime.GOOS == "windows" && strings.EqualFold(a, b)
}
