package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// A serverDraft is a server as the file gives it, before variables are expanded.
type serverDraft struct {
	Server
	transportKeys
	switches
	cwd, envFile template
	args         []template
	env, headers pairs
	oauth        oauthDraft
	sandbox      sandboxDraft
	prefix       *string
	idleTimeout  *time.Duration
	line         int
}

// transportKeys holds the keys that decide between a child process and a remote server.
type transportKeys struct {
	command, url, httpURL template
	transport             Transport
}

// withDefaults fills in k from the defaults, except for keys that would contradict it.
func (k transportKeys) withDefaults(defaults transportKeys) transportKeys {
	if k.command.text == "" && k.address().text == "" {
		k.command, k.url, k.httpURL = defaults.command, defaults.url, defaults.httpURL
	}
	if k.httpURL.text != "" {
		k.transport = cmp.Or(k.transport, HTTP)
	}
	if (defaults.transport == Stdio) == (k.command.text != "") {
		k.transport = cmp.Or(k.transport, defaults.transport)
	}
	return k
}

func (k transportKeys) address() template {
	if k.httpURL.text != "" {
		return k.httpURL
	}
	return k.url
}

func (k transportKeys) validate() error {
	local, remote := k.command.text != "", k.address().text != ""
	switch {
	case local && remote:
		return errors.New("has both a command and a url; keep one")
	case !local && !remote:
		return errors.New("needs a command or a url")
	case remote && k.transport == Stdio:
		return errors.New("has type stdio, which needs a command, not a url")
	case local && !slices.Contains([]Transport{"", Stdio, Detect}, k.transport):
		return fmt.Errorf("has type %s, which needs a url, not a command", k.transport)
	}
	return nil
}

// switches are the two ways to turn a server off. If they disagree, off wins.
type switches struct{ disabled, enabled *bool }

func (s switches) off() bool {
	return s.disabled != nil && *s.disabled || s.enabled != nil && !*s.enabled
}

// servers reads each server over a copy of the defaults.
func (p *parser) servers(f *fileDraft) {
	lines := map[string]int{}
	for _, e := range f.entries {
		if first, ok := lines[e.name]; ok {
			p.failDuplicate(e.name, e.line, first)
			continue
		}
		lines[e.name] = e.line
		p.server(f, e)
	}
	launches := make([]Launch, len(f.Servers))
	for i, s := range f.Servers {
		launches[i] = s.Launch
	}
	f.secrets.addLaunches(launches...)
	slices.Sort(f.Variables)
	f.Variables = slices.Compact(f.Variables)
}

// server adds one entry to f's enabled or disabled servers, unless it has a fault.
func (p *parser) server(f *fileDraft, e entry) {
	label := fmt.Sprintf("server %q", e.name)
	if strings.TrimSpace(e.name) == "" || strings.ContainsFunc(e.name, unicode.IsControl) {
		p.failf(e.line, "%s needs a printable name", label)
	}

	d := f.defaults
	faults := len(p.faults)
	d.transportKeys, d.switches = transportKeys{}, switches{}
	p.read(label, e.value, d.keys())
	d.transportKeys = d.withDefaults(f.defaults.transportKeys)
	// After a fault such as "comand", it would not help to report the missing command too.
	if len(p.faults) > faults {
		return
	}
	if cmp.Or(d.switches, f.defaults.switches).off() {
		f.Disabled = append(f.Disabled, e.name)
		return
	}
	if err := d.validate(); err != nil {
		p.failf(e.line, "%s %v", label, err)
		return
	}
	if d.sandbox.on && d.command.text == "" && d.sandbox.node != f.defaults.sandbox.node {
		p.warnf(d.sandbox.node.Line,
			"%s is not confined: it runs elsewhere, and sandbox applies only to a command", label)
	}
	d.Name, d.line = e.name, e.line
	d.Prefix = *cmp.Or(d.prefix, &e.name)
	d.applyScope()
	d.ConfirmTimeout = cmp.Or(d.ConfirmTimeout, f.confirmTimeout)
	f.Servers = append(f.Servers, d.resolve(p, &f.Config))
}

// applyScope makes a server of user scope start on demand and stop when idle.
// It would otherwise keep running for everybody who ever connected.
func (d *serverDraft) applyScope() {
	if d.Scope == ScopeUser {
		d.Lazy, d.IdleTimeout = true, userIdleTimeout
	}
	if d.idleTimeout != nil {
		d.IdleTimeout = *d.idleTimeout
	}
}

// resolve expands the keys that apply to the server's transport. The others may
// come from defaults that were meant for the other kind, and must not fail it.
func (d *serverDraft) resolve(p *parser, c *Config) *Server {
	x := newExpander(p.path, c.secrets)
	x.envFile.template, x.references = d.envFile.text, deferReferences
	if d.Scope == ScopeUser {
		x.user = new(user)
	}
	x.onMisplacedUser = func(written string) { p.failf(d.line, "server %q: "+misplacedUserFormat, d.Name, written) }
	written := *d
	d.resolveLaunch(p, x)
	launchProblems := len(x.problems)
	d.resolveOverrides(x)
	if x.deferred {
		d.deferred = newDeferredLaunch(written, x)
		d.deferred.otherProblems = x.problems[launchProblems:]
	}
	c.Variables = append(c.Variables, slices.Concat(x.consulted, d.Launch.Inherit)...)
	d.Problem, d.HasEnvFile = x.problem(), d.envFile.text != ""
	return &d.Server
}

func (d *serverDraft) resolveLaunch(p *parser, x *expander) {
	if d.command.text != "" {
		d.resolveProcess(p, x)
	} else {
		d.resolveRemote(p, x)
	}
	if hasPlaceholder(x.envFile.path) {
		d.Launch.EnvFile = x.envFile.path
	}
}

func (d *serverDraft) resolveProcess(p *parser, x *expander) {
	l := &d.Launch
	l.Transport = Stdio
	l.Sandbox = d.sandbox.resolve(p, x)
	x.sandbox = l.Sandbox
	l.Command = x.expandPath(d.command.text)
	for _, arg := range d.args {
		l.Args = append(l.Args, x.expandPath(arg.text))
	}
	l.Dir = cmp.Or(x.locate(d.cwd.text), x.workspace)

	env := map[string]string{}
	maps.Copy(env, x.readEnvFile())
	for _, variable := range d.env.sorted() {
		env[variable.name] = x.expandPath(variable.value.text)
	}
	if len(env) > 0 {
		l.Env = env
	}
}

func (d *serverDraft) resolveRemote(p *parser, x *expander) {
	// A bad value is the file's fault only if no variable had a part in it.
	checked := func(label string, t template, check func(string) error) string {
		s, complete := x.expand(t.text)
		err := check(strings.TrimSpace(s))
		switch {
		case err == nil || !complete || hasPlaceholder(s):
		case s == t.text:
			p.failf(t.line, "%s: %v", label, err)
		case x.launch != nil:
			x.failf("%s, with %s filled in, %v", label, strings.Join(substitutions(t.text), " and "), err)
		default:
			x.failf("%s, with its variables expanded, %v", label, err)
		}
		return strings.TrimSpace(s)
	}

	l := &d.Launch
	l.InheritAll, l.Inherit = false, nil
	l.URL = checked("url", d.address(), func(s string) (err error) {
		l.Transport, err = remoteTransport(s, cmp.Or(d.transport, Detect))
		return err
	})
	l.OAuth = d.oauth.resolve(x, checked)
	if len(d.headers) > 0 {
		l.Headers = map[string]string{}
	}
	for _, header := range d.headers.sorted() {
		l.Headers[header.name] = checked("header "+header.name, header.value, checkHeaderValue)
	}
}

// remoteTransport checks a URL against the declared transport and returns the one to use.
func remoteTransport(address string, declared Transport) (Transport, error) {
	u, err := url.Parse(address)
	if err != nil || u.Hostname() == "" || !slices.Contains([]string{"http", "https", "ws", "wss"}, u.Scheme) {
		return declared, errors.New("must be a valid URL that starts with http://, https://, ws:// or wss://")
	}
	if _, err := strconv.ParseUint(cmp.Or(u.Port(), "0"), 10, 16); err != nil {
		return declared, errors.New("has a port above 65535")
	}
	switch {
	case strings.HasPrefix(u.Scheme, "http"):
		return declared, nil
	case declared == HTTP || declared == SSE:
		return declared, fmt.Errorf("is a WebSocket URL, but the type is %s", declared)
	}
	return WebSocket, nil
}

func checkHeaderValue(s string) error {
	if strings.ContainsFunc(s, func(r rune) bool { return unicode.IsControl(r) && r != '\t' }) {
		return errors.New("must not hold a line break or another control character")
	}
	return nil
}
