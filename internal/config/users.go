package config

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"gopkg.in/yaml.v3"

	"patchbay/internal/identity"
)

// userIdleTimeout is the idleTimeout of a server of user scope that is given none.
const userIdleTimeout = 10 * time.Minute

// Users is what the config says about the people who authenticate.
type Users struct {
	// MaxInstances bounds the instances of user scope that run for all identities together,
	// and MaxPerIdentity those for each. 0 is no limit.
	MaxInstances, MaxPerIdentity int
	// variables has an entry for each token, and for each subject that the config names.
	variables map[identity.Identity]userVariables
}

// userVariables holds what each ${user:KEY} is for one person, as it is written.
type userVariables map[string]string

// A subjectDraft is an entry of oidc.subjects.
type subjectDraft struct {
	name      string
	variables pairs
}

func (d *subjectDraft) keys() section { return section{named("variables", variables(&d.variables))} }

func (d *oidcDraft) readSubjects(p *parser, n *yaml.Node) error {
	entries, err := p.entries(n)
	for _, e := range entries {
		subject := subjectDraft{name: e.name}
		p.read("subject", e.value, strict{subject.keys()})
		d.subjects = append(d.subjects, subject)
	}
	return err
}

func (r httpResolver) users(d *httpDraft, provider *OIDC) Users {
	users := d.users
	add := func(id identity.Identity, written pairs) {
		if users.variables == nil {
			users.variables = map[identity.Identity]userVariables{}
		}
		users.variables[id] = r.userVariables(id, written)
	}
	for _, token := range d.tokens {
		add(identity.OfToken(r.value(token.name), r.value(token.token)), token.variables)
	}
	if provider != nil {
		for _, subject := range d.oidc.subjects {
			add(identity.OfSubject(provider.Issuer, subject.name), subject.variables)
		}
	}
	return users
}

// userVariables checks and masks one person's values. One that lacks a variable fails only that person's servers.
func (r httpResolver) userVariables(id identity.Identity, written pairs) userVariables {
	values := userVariables{}
	for name, variable := range written {
		x := newExpander(r.parser.path, r.expander.secrets)
		x.references = deferReferences
		x.onMisplacedUser = func(written string) {
			r.parser.failf(variable.value.line, "%s cannot be part of another of the variables", written)
		}
		if value, complete := x.expand(variable.value.text); complete {
			r.expander.secrets.addOfUser(id, value)
		} else {
			r.parser.warnf(variable.value.line, "the variable %s of %s has no value: %v", name, id.Name, x.problem())
		}
		values[name] = variable.value.text
	}
	return values
}

// addOfUser masks a person's value, unless it is part of their name, which the audit file and the history must show.
func (s secretSet) addOfUser(id identity.Identity, value string) {
	if !strings.Contains(id.Name, value) {
		s.add(value)
	}
}

// Knows reports whether the config still admits an identity.
func (c *Config) Knows(id identity.Identity) bool {
	_, named := c.HTTP.Users.variables[id]
	return named || c.HTTP.OIDC != nil && id.IsFrom(c.HTTP.OIDC.Issuer)
}

// ServerFor returns the named server as one person has it, or nil unless it is of user scope.
// Its Launch differs from everybody else's, and changes with the values that it uses and with no others.
func (c *Config) ServerFor(name string, id identity.Identity) *Server {
	s := c.Server(name)
	if s == nil || s.Scope != ScopeUser {
		return nil
	}
	own := *s
	if s.deferred != nil {
		own.deferred = new(*s.deferred)
		own.deferred.user = &user{id, c.HTTP.Users.variables[id]}
		x := own.deferred.expander(deferReferences)
		d := s.deferred.written
		d.resolveLaunch(newParser(""), x)
		x.problems = slices.Concat(x.problems, s.deferred.otherProblems)
		own.Launch, own.Problem = d.Launch, x.problem()
		own.Launch.Arguments = s.Launch.Arguments
	}
	own.Launch.Identity = id
	return &own
}

// A Lack is a reference that has no value.
type Lack struct {
	Reference string // as it is written
	Cause     string // empty for a ${user:KEY} that the person was not given
}

// Lacking returns the tokens and subjects for whom the named server cannot start, by what they lack.
// It reads their files, but runs no command and asks no keychain, since either may prompt once for each person.
func (c *Config) Lacking(ctx context.Context, server string, hide func(secrets ...string)) map[Lack][]string {
	names := map[Lack][]string{}
	for id := range c.HTTP.Users.variables {
		own := c.ServerFor(server, id)
		if own == nil {
			return nil
		}
		all, _ := errors.AsType[problems](own.Problem)
		for _, problem := range all {
			if variable, ok := errors.AsType[*userVariableError](problem); ok {
				lack := Lack{Reference: "${user:" + variable.key + "}"}
				names[lack] = append(names[lack], id.Name)
			}
		}
		_, err := own.Resolve(ctx, Launcher{Hide: hide, onlyFiles: true})
		if file, ok := errors.AsType[*ReferenceError](err); ok {
			lack := Lack{file.Reference, file.Err.Error()}
			names[lack] = append(names[lack], id.Name)
		}
	}
	return names
}

// A user is the person for whom ${user:KEY} is filled in. The zero value is the operator.
type user struct {
	identity  identity.Identity
	variables userVariables
}

// template returns the user's value as it is written, or "". The operator's values are in patchbay's environment.
func (u *user) template(x *expander, key string) string {
	if !u.identity.IsOperator() {
		return u.variables[key]
	}
	value, _ := x.getenv(key)
	return Literal(value)
}

// A userVariableError says that a person has no value for a ${user:KEY}.
type userVariableError struct {
	key      string
	identity identity.Identity
}

func (e *userVariableError) Error() string {
	if e.identity.IsOperator() {
		return "${user:" + e.key + "} has no value for the operator, who gets it from the environment variable " + e.key
	}
	return "${user:" + e.key + "} has no value for " + e.identity.Name +
		", so the operator must add " + e.key + " to that identity's variables"
}

// LacksOnlyUserVariables reports whether the server's Problem is nothing but values of ${user:KEY}.
func (s *Server) LacksOnlyUserVariables() bool {
	all, some := errors.AsType[problems](s.Problem)
	return some && !slices.ContainsFunc(all, func(problem error) bool {
		_, ofUser := errors.AsType[*userVariableError](problem)
		return !ofUser
	})
}

const misplacedUserFormat = "%s can be used only in the command, args, cwd, env, envFile, url, headers and oauth " +
	"of a server with scope: user"

func (x *expander) refuseUser(written string) { x.failf(misplacedUserFormat, written) }

// fillUser is fill for a ${user:KEY}.
func (x *expander) fillUser(p piece) (value string, ok bool) {
	if x.user == nil || x.references == refuseReferences {
		x.onMisplacedUser(p.text)
		return p.text, false
	}
	x.deferred = true
	written := x.user.template(x, p.name)
	switch {
	case strings.TrimSpace(written) != "":
	case p.hasFallback:
		return x.joinPath(p.fallback)
	default:
		x.fail(&userVariableError{p.name, x.user.identity})
		return x.placeholder(p.text), false
	}
	value, ok = x.expand(written)
	if x.references == deferReferences {
		return x.placeholder(p.text, value), ok
	}
	x.secrets.addOfUser(x.user.identity, value)
	x.secrets.addEmbedded(value)
	return value, ok
}
