package logins

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"

	"patchbay/internal/call"
	"patchbay/internal/downstream/oauth"
	"patchbay/internal/era"
	"patchbay/internal/wire"
)

// Tool is the name of the tool through which any client can log in.
const Tool = "patchbay__login"

// maxCodeQuestions is how often one call asks for the code.
const maxCodeQuestions = 3

// The ways in which Ask ends without a login.
var (
	ErrNotAsked = errors.New("the client cannot send its user to a link")
	ErrDeclined = errors.New("the user did not want to open the link")
	ErrNoCode   = errors.New("the user was sent to the link, and has given no code yet")
)

var (
	urlMode  = wire.Object{wire.Field("mode", wire.String("url"))}
	codeForm = wire.Object{
		wire.Field("mode", wire.String("form")),
		wire.Field("requestedSchema", wire.Value(
			`{"type":"object","properties":{"code":{"type":"string","title":"Code"}},"required":["code"]}`)),
	}
)

// Offer asks the caller to log in to a server, if its client can send its user to a link.
// It reports whether the caller has logged in.
func (s *Service) Offer(ctx context.Context, c *call.Call, server string) bool {
	if !era.CanAnswer(c.Caller, call.Elicit, urlMode) {
		return false
	}
	login, err := s.Of(ctx, c.Caller, server)
	if err != nil {
		return false
	}
	link, err := login.Link(ctx)
	return err == nil && login.Ask(ctx, c, link) == nil
}

// Ask sends the person to a link by URL elicitation, and then asks for the code in a form.
// The protocol forbids asking for a credential in a form. The code is not one, since only this caller can use it.
func (l *Login) Ask(ctx context.Context, c *call.Call, link string) error {
	ctx, cancel := context.WithTimeout(ctx, oauth.PendingLife)
	defer cancel()
	loginBefore := l.account.LoginID()
	id := wire.Field("elicitationId", wire.String(rand.Text()))
	message := fmt.Sprintf("Log in to %q, so that patchbay can use it as you. The last page shows a code.", l.server)
	visit := append(wire.Object{id, wire.Field("url", wire.String(link))}, urlMode...)
	switch answer := ask(ctx, c, visit, message); {
	case answer.Error != nil:
		return ErrNotAsked
	case !accepted(answer):
		return ErrDeclined
	}
	err := l.askForCode(ctx, c, loginBefore)
	if err == nil && era.Of(c.Caller.Version) == era.Legacy {
		c.Peer.Notify(call.ElicitationDone, wire.Object{id})
	}
	return err
}

func (l *Login) askForCode(ctx context.Context, c *call.Call, loginBefore string) (err error) {
	question := fmt.Sprintf("Enter the code that the browser shows after your login to %q.", l.server)
	message := question
	for range maxCodeQuestions {
		answer := ask(ctx, c, codeForm, message)
		if now := l.account.LoginID(); now != loginBefore && now != "" {
			return nil // another of the caller's calls had the same link, and has been given the code
		}
		if !accepted(answer) {
			return ErrNoCode
		}
		err = l.Confirm(ctx, answer.Result.Get("content").Get("code").Text())
		if !errors.Is(err, oauth.ErrWrongCode) && !errors.Is(err, oauth.ErrNotAnswered) {
			break
		}
		message = fmt.Sprintf("That did not work: %v. %s", err, question)
	}
	return err
}

func ask(ctx context.Context, c *call.Call, params wire.Object, message string) call.Reply {
	if !era.CanAnswer(c.Caller, call.Elicit, params) {
		return era.CannotAnswer(call.Elicit)
	}
	return c.Peer.Ask(ctx, call.Elicit, params.With("message", wire.String(message)))
}

func accepted(answer call.Reply) bool { return answer.Result.Get("action").Text() == "accept" }
