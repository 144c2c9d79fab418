package supervisor

import (
	"context"
	"errors"
	"time"

	"patchbay/internal/config"
	"patchbay/internal/downstream/oauth"
	"patchbay/internal/observe/status"
)

// loginPoll is how often a server that needs a login looks at its file. A watcher
// would take one of the 128 inotify instances that Linux gives a user, for each server.
const loginPoll = time.Second

var errLoginChanged = errors.New("has another login now")

func needsLogin(err error) bool {
	if down, ok := errors.AsType[*downError](err); ok {
		return down.state == status.NeedsLogin
	}
	_, needs := errors.AsType[*oauth.LoginError](err)
	return needs
}

// lackedToken reports whether a request was refused that had no token. Other tools of its server may need none.
func lackedToken(err error) bool {
	need, ok := errors.AsType[*oauth.LoginError](err)
	return ok && need.Anonymous
}

// openAccount opens the login that all attempts share. A server with references has one for each attempt.
func (l *loop) openAccount() {
	l.account = nil
	if settings := l.settings.Load(); !settings.HasReferences() {
		l.account = l.accountOf(settings)
	}
}

func (in *Instance) accountOf(settings *config.Server) *oauth.Account {
	return oauth.Store{StateDir: in.opts.StateDir, Redactor: in.opts.Redactor}.Account(settings)
}

// releaseAccount lets the redactor forget the tokens of an identity that has gone.
func (l *loop) releaseAccount() {
	if !l.settings.Load().Launch.Identity.IsOperator() && l.lastAccount != nil {
		l.lastAccount.Release()
	}
}

// FollowLogin takes up a new login or a logout at once, and returns when the server has been tried with it.
func (in *Instance) FollowLogin(ctx context.Context) {
	_ = in.orderStart(ctx, func(l *loop) { // the outcome is in the instance's status
		link := l.next.link
		stale := link != nil && link.account.LoginID() != link.loginID
		if stale || link == nil && l.next.State != status.Stopped {
			l.disconnect()
			l.resetFailures()
			l.launch(status.Starting)
		}
	})
}

// awaitLogin leaves the server alone until its login differs from the one that link had, or a call comes.
func (l *loop) awaitLogin(cause error, link *link) {
	l.resetFailures()
	l.linkWithoutLogin = link
	need, _ := errors.AsType[*oauth.LoginError](cause)
	l.awaitsSave = need.Unsaved
	l.noteFall(cause)
	if l.next.State != status.NeedsLogin {
		l.opts.Log.Warn(l.next.Cause())
	}
	l.publish(status.NeedsLogin)
	l.timer.Reset(loginPoll)
}

func (l *loop) lookForLogin() {
	account := l.linkWithoutLogin.account
	savedMeanwhile := l.awaitsSave && !account.AwaitsSave()
	if account.LoginID() == l.linkWithoutLogin.loginID && !savedMeanwhile {
		l.timer.Reset(loginPoll)
	} else {
		l.launch(status.Starting)
	}
}

// followLogin ends the link after a login or logout, since its session and its lists belong to the old login.
func (l *link) followLogin() {
	if l.account.LoginID() != l.loginID {
		l.Seal(errLoginChanged)
	}
}

// sealIfLoggedOut ends the link if err says that it has no valid login. A login that only lacks a scope still serves
// other calls.
func (l *link) sealIfLoggedOut(err error) {
	if need, ok := errors.AsType[*oauth.LoginError](err); ok && !need.Wider {
		l.Seal(err)
	}
}
