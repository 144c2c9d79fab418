package config

import (
	"cmp"
	"context"
	"fmt"
	"net/url"

	"patchbay/internal/config/origin"
	"patchbay/internal/config/secrets"
	"patchbay/internal/downstream/process"
)

// A Launcher is whoever starts a server.
type Launcher struct {
	// Environ is the environment of the commands that fetch secrets. Without it, that is patchbay's own.
	Environ []string
	// Hide is given all that must be masked, before Resolve returns, and also when it fails.
	Hide func(secrets ...string)

	onlyFiles bool // other references keep their placeholders, so the result cannot be launched
}

// A ReferenceError says that a secret could not be had.
type ReferenceError struct {
	Reference string // as it is written
	Kind      secrets.Kind
	Err       error
}

func (e *ReferenceError) Error() string { return fmt.Sprintf("%s: %v", e.Reference, e.Err) }

// Unwrap returns the cause.
func (e *ReferenceError) Unwrap() error { return e.Err }

// A deferredLaunch is a server as it is written. Each launch expands that anew, so a
// secret gets the checks that a variable gets, and no value is ever scanned for references.
type deferredLaunch struct {
	written        serverDraft
	dir, workspace string
	envFile        envFile
	user           *user    // nil unless the server is of user scope
	otherProblems  problems // those that are not about the launch, and so are the same for every user
}

func newDeferredLaunch(written serverDraft, x *expander) *deferredLaunch {
	file := x.envFile
	if file.path == "" || hasPlaceholder(file.path) { // a later expansion may find its path
		file = envFile{template: file.template}
	}
	return &deferredLaunch{written: written, dir: x.dir, workspace: x.workspace, envFile: file, user: x.user}
}

func (d *deferredLaunch) expander(references referenceMode) *expander {
	x := &expander{
		dir: d.dir, workspace: d.workspace, envFile: d.envFile, user: d.user,
		secrets: secretSet{}, references: references,
	}
	x.onMisplacedUser = x.refuseUser
	return x
}

// A launchState is the state of one call of Resolve.
type launchState struct {
	Launcher
	ctx     context.Context
	fetched map[string]fetchResult // by referenceKey
	failure *ReferenceError
}

type fetchResult struct {
	value string
	err   error
}

// HasReferences reports whether the server needs Resolve before it can be launched.
func (s *Server) HasReferences() bool { return s.deferred != nil }

// Resolve returns the server with its secrets fetched, for one launch. Each reference is fetched once.
// Whatever is compared or saved goes by the server that Resolve was called on.
func (s *Server) Resolve(ctx context.Context, launcher Launcher) (*Server, error) {
	if s.deferred == nil {
		return s, nil
	}
	state := &launchState{Launcher: launcher, ctx: ctx, fetched: map[string]fetchResult{}}
	x := s.deferred.expander(fetchReferences)
	x.launch = state
	d := s.deferred.written
	p := newParser("")
	d.resolveLaunch(p, x)
	d.Launch.Arguments = d.fetchArguments(x, s.Launch.Arguments)
	x.secrets.addLaunches(d.Launch)
	launcher.Hide(x.secrets.sorted()...)
	if state.failure != nil {
		return nil, state.failure
	}
	if err := cmp.Or(x.problem(), p.err()); err != nil {
		return nil, err
	}
	resolved := *s
	resolved.Launch = d.Launch
	resolved.Launch.Identity = s.Launch.Identity
	resolved.deferred = nil
	resolved.writtenURL = s.Launch.URL
	return &resolved, nil
}

// fetch returns the value of a reference, or else its fallback.
func (x *expander) fetch(p piece, reference secrets.Reference) (value string, ok bool) {
	l := x.launch
	if l.failure != nil || len(x.problems) > 0 { // the launch is lost, so nobody need be asked for another secret
		return x.missing(), false
	}
	if l.onlyFiles && (reference.Kind != secrets.File || hasPlaceholder(reference.Parts[0].Text)) {
		return x.missing(), true
	}
	result, known := l.fetched[referenceKey(reference)]
	if !known {
		result.value, result.err = x.fetchAnew(reference)
		l.fetched[referenceKey(reference)] = result
	}
	switch {
	case result.err == nil:
		x.secrets.add(result.value)
		x.secrets.addEmbedded(result.value)
		return result.value, true
	case p.hasFallback && l.ctx.Err() == nil:
		return x.joinPath(p.fallback)
	}
	if p.kind == secrets.Command { // its stderr may quote its environment
		x.secrets.addEnviron(process.Spec{Environ: l.Environ, InheritAll: true}.Inherited())
	}
	l.failure = &ReferenceError{p.text, p.kind, result.err}
	return x.missing(), false
}

func (x *expander) fetchAnew(reference secrets.Reference) (string, error) {
	if reference.Kind == secrets.File {
		if err := x.checkLinks(reference.Parts[0].Text); err != nil {
			return "", err
		}
	}
	return reference.Fetch(x.launch.ctx, x.launch.Environ)
}

// LoginAddress returns what a login to the server is filed under. A key that rotates within
// the URL keeps the login. Another origin does not, since the tokens must not go there.
func (s *Server) LoginAddress() string {
	address, err := url.Parse(s.Launch.URL)
	if err != nil || !hasPlaceholder(s.writtenURL) {
		return s.Launch.URL
	}
	return s.writtenURL + "\n" + origin.Of(address)
}
