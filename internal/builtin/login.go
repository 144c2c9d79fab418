package builtin

import (
	"context"
	"errors"
	"fmt"

	"github.com/mark3labs/mcp-go/mcp"

	"patchbay/internal/call"
	"patchbay/internal/downstream/oauth"
	"patchbay/internal/logins"
	"patchbay/internal/wire"
)

var loginTool = tool{
	name:   logins.Tool,
	serves: logins.Takes,
	define: func(servers []string) []mcp.ToolOption {
		return []mcp.ToolOption{
			mcp.WithDescription("Logs the user in to a server with their own account, or out of it. " +
				"A server's tools may be missing until then. Call it first with the server alone, to get a link."),
			mcp.WithString("server", mcp.Required(), mcp.Enum(servers...)),
			mcp.WithString("code", mcp.Description("What the user's browser shows at the end of the login")),
			mcp.WithBoolean("logout", mcp.Description("Ends the user's login instead")),
			mcp.WithDestructiveHintAnnotation(false),
		}
	},
	answer: (*Tools).logIn,
}

func (t *Tools) logIn(ctx context.Context, c *call.Call, arguments wire.Value) call.Reply {
	server, code, logout := arguments.Get("server").Text(), arguments.Get("code"), arguments.Get("logout")
	view := t.Instances.View(c.Caller)
	if servers := view.Servers(logins.Takes); server == "" && len(servers) == 1 {
		server = servers[0]
	}
	if server == "" || code.IsSet() && !code.IsString() {
		return call.ToolError(`"server" names a server, and "code" is a string.`)
	}
	if refusal, ok := checkServer(view, server, logins.Takes); !ok {
		return refusal
	}
	login, err := t.Logins.Of(ctx, c.Caller, server)
	switch {
	case err != nil:
		return loginReply(server, err)
	case logout.IsTrue() || logout.Text() == "true": // as models also write it
		return logOut(ctx, login, server)
	case code.Text() != "":
		return loginReply(server, login.Confirm(ctx, code.Text()))
	}
	link, err := login.Link(ctx)
	if err != nil {
		return loginReply(server, err)
	}
	switch err := login.Ask(ctx, c, link); {
	case errors.Is(err, logins.ErrNotAsked), errors.Is(err, logins.ErrNoCode):
		return call.Text(fmt.Sprintf("To log in to %q, the user opens this link:\n\n%s\n\n%s",
			server, link, login.Instructions()))
	default:
		return loginReply(server, err)
	}
}

func loginReply(server string, err error) call.Reply {
	if err != nil {
		return call.ToolError(fmt.Sprintf("The login to %q was not made: %v.", server, err))
	}
	return call.Text(fmt.Sprintf("The user is logged in to %q.", server))
}

func logOut(ctx context.Context, login *logins.Login, server string) call.Reply {
	switch had, err := login.Logout(ctx); {
	case !had:
		return call.Text(fmt.Sprintf("The user had no login to %q.", server))
	case errors.Is(err, oauth.ErrNotRevoked):
		return call.Text(fmt.Sprintf("The user is logged out of %q, but %v.", server, err))
	case err != nil:
		return call.ToolError(fmt.Sprintf("The user is still logged in to %q: %v.", server, err))
	}
	return call.Text(fmt.Sprintf("The user is logged out of %q.", server))
}
