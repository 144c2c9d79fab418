package supervisor

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"patchbay/internal/call"
	"patchbay/internal/catalog/schema"
	"patchbay/internal/config"
	"patchbay/internal/config/secrets"
	"patchbay/internal/downstream"
)

// maxSecretRetryDelay is the longest wait before a command or the keychain is tried again.
const maxSecretRetryDelay = time.Hour

// resolve returns what to launch, with its secrets fetched and masked. It is the one place where that happens.
func (l *link) resolve(ctx context.Context, settings *config.Server) (config.Launch, error) {
	if !settings.HasReferences() {
		return settings.Launch, nil
	}
	in := l.instance
	resolved, err := settings.Resolve(ctx, config.Launcher{Environ: in.opts.Environ, Hide: in.hideSecrets})
	if err != nil {
		return config.Launch{}, err
	}
	l.account = in.accountOf(resolved)
	l.loginID = l.account.LoginID()
	l.arguments = resolved.Launch.Arguments
	return resolved.Launch, nil
}

// withSecrets returns a call with the values of its withheld arguments. Nothing above the link ever has those.
func (l *link) withSecrets(c *call.Call) (*call.Call, *downstream.Failure) {
	if len(c.Withheld) == 0 {
		return c, nil
	}
	arguments, input := c.Params.Get("arguments"), schema.Root(c.Item.Definition.Get("inputSchema"))
	for _, name := range c.Withheld {
		i := slices.IndexFunc(l.arguments, func(a config.FetchedArgument) bool {
			return a.Tool == c.Item.Key && a.Name == name
		})
		if i < 0 { // a reload has added the reference, and is about to replace this link
			return nil, &downstream.Failure{Cause: errors.New("is restarting to fetch a secret"), Broken: true}
		}
		value := l.arguments[i].Value
		if typed := input.Property(name).Repair(value); typed != nil {
			value = typed
		}
		arguments = arguments.With(name, value)
	}
	return c.With(c.Params.With("arguments", arguments)), nil
}

// hideSecrets masks the secrets of a launch, in place of those of the instance's last one.
func (in *Instance) hideSecrets(values ...string) {
	in.opts.Redactor.Replace("launch "+in.journal.ID(), values...)
}

// noteSecretFailure notes whether a failure was of a secret, and counts it if a person may have refused it.
func (l *loop) noteSecretFailure(cause error) {
	failed, ofSecret := errors.AsType[*config.ReferenceError](cause)
	l.next.LacksSecret = ofSecret
	if ofSecret && failed.Kind != secrets.File {
		l.secretFailures++
	} else {
		l.secretFailures = 0
	}
}

// secretRetryDelay starts at maxBackoff and doubles, so that a person is not prompted again and again.
func secretRetryDelay(maxBackoff time.Duration, failures int) time.Duration {
	delay := cmp.Or(maxBackoff, time.Minute)
	for i := 1; i < failures && delay < maxSecretRetryDelay; i++ {
		delay *= 2
	}
	return min(delay, maxSecretRetryDelay)
}
