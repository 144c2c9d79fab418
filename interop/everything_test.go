//go:build interop

//nolint:staticcheck // Logging and sampling are deprecated, and patchbay still carries them.
package interop

import (
	"context"
	"os/exec"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const document = "demo://resource/static/document/features.md"

func TestEverything(t *testing.T) {
	for _, transport := range []string{"stdio", "streamableHttp", "sse"} {
		for _, revision := range []string{legacy, modern} {
			t.Run(transport+" "+revision, func(t *testing.T) {
				proxy := serveStdio(t, config{Servers: map[string]server{"e": everythingServer(t, transport)}})
				u := newUser(t, proxy, revision)
				u.toolNames(t) // starts the server
				proxy.awaitReady(t, "e")

				t.Run("tools", u.testTools)
				t.Run("progress", u.testProgress)
				t.Run("prompts", u.testPrompts)
				t.Run("completion", u.testCompletion)
				t.Run("resources", u.testResources)
				t.Run("sampling", u.testSampling)
				t.Run("elicitation", u.testElicitation)
				t.Run("logging", u.testLogging)
				t.Run("subscriptions", u.testSubscriptions)
			})
		}
	}
}

// everythingServer names no type for a URL, so patchbay has to detect it.
func everythingServer(t *testing.T, transport string) server {
	t.Helper()
	path, remote := map[string]string{"streamableHttp": "/mcp", "sse": "/sse"}[transport]
	if !remote {
		return server{Command: node, Args: []string{script("server-everything"), transport}}
	}
	p := start(t, exec.CommandContext(t.Context(), node, preload("loopback.cjs"), script("server-everything"), transport))
	return server{URL: "http://" + p.await(t, `bound to (\S+)\n`) + path}
}

// A user is a client that answers every question and keeps every notice.
type user struct {
	sdkClient
	revision string
	progress chan *sdk.ProgressNotificationParams
	logs     chan *sdk.LoggingMessageParams
	updates  chan string
}

func newUser(t *testing.T, proxy stdioProxy, revision string) *user {
	const room = 64
	u := &user{
		revision: revision,
		progress: make(chan *sdk.ProgressNotificationParams, room),
		logs:     make(chan *sdk.LoggingMessageParams, room),
		updates:  make(chan string, room),
	}
	u.sdkClient = connectSDK(t, proxy, revision, &sdk.ClientOptions{
		Capabilities: &sdk.ClientCapabilities{},
		CreateMessageHandler: func(_ context.Context, r *sdk.CreateMessageRequest) (*sdk.CreateMessageResult, error) {
			return &sdk.CreateMessageResult{Role: "assistant", Model: "parrot", Content: r.Params.Messages[0].Content}, nil
		},
		ElicitationHandler: func(context.Context, *sdk.ElicitRequest) (*sdk.ElicitResult, error) {
			return &sdk.ElicitResult{Action: "accept", Content: arguments{"name": "Ada Lovelace"}}, nil
		},
		ProgressNotificationHandler: func(_ context.Context, r *sdk.ProgressNotificationClientRequest) {
			u.progress <- r.Params
		},
		LoggingMessageHandler: func(_ context.Context, r *sdk.LoggingMessageRequest) { u.logs <- r.Params },
		ResourceUpdatedHandler: func(_ context.Context, r *sdk.ResourceUpdatedNotificationRequest) {
			u.updates <- r.Params.URI
		},
	})
	return u
}

func (u *user) testTools(t *testing.T) {
	assert.Equal(t, "The sum of 2 and 3 is 5.", u.call(t, "e__get-sum", arguments{"a": 2, "b": 3}))

	weather := u.result(t, &sdk.CallToolParams{
		Name: "e__get-structured-content", Arguments: arguments{"location": "Chicago"},
	})
	assert.Contains(t, weather.StructuredContent, "temperature")

	logo := u.result(t, &sdk.CallToolParams{Name: "e__get-tiny-image"})
	require.Len(t, logo.Content, 3)
	assert.Regexp(t, `^.PNG`, string(as[*sdk.ImageContent](t, logo.Content[1]).Data))
}

func (u *user) testProgress(t *testing.T) {
	const steps = 5
	params := &sdk.CallToolParams{
		Name: "e__trigger-long-running-operation", Arguments: arguments{"duration": 0.05, "steps": steps},
	}
	params.SetProgressToken("mine")
	u.result(t, params)
	for step := 1.0; step <= steps; step++ {
		assert.Equal(t, &sdk.ProgressNotificationParams{ProgressToken: "mine", Progress: step, Total: steps},
			receive(t, u.progress, "progress"))
	}
}

func (u *user) testPrompts(t *testing.T) {
	list, err := u.ListPrompts(bounded(t), nil)
	require.NoError(t, err)
	var names []string
	for _, prompt := range list.Prompts {
		names = append(names, prompt.Name)
	}
	assert.ElementsMatch(t, []string{
		"e__simple-prompt", "e__args-prompt", "e__completable-prompt", "e__resource-prompt",
	}, names)

	prompt, err := u.GetPrompt(bounded(t), &sdk.GetPromptParams{
		Name: "e__args-prompt", Arguments: map[string]string{"city": "Oslo"},
	})
	require.NoError(t, err)
	require.Len(t, prompt.Messages, 1)
	assert.Contains(t, textOf(t, prompt.Messages[0].Content), "Oslo")
}

func (u *user) testCompletion(t *testing.T) {
	result, err := u.Complete(bounded(t), &sdk.CompleteParams{
		Ref:      &sdk.CompleteReference{Type: "ref/prompt", Name: "e__completable-prompt"},
		Argument: sdk.CompleteParamsArgument{Name: "name", Value: "E"},
		Context:  &sdk.CompleteContext{Arguments: map[string]string{"department": "Sales"}},
	})
	require.NoError(t, err)
	assert.Equal(t, []string{"Eve"}, result.Completion.Values)
}

func (u *user) testResources(t *testing.T) {
	list, err := u.ListResources(bounded(t), nil)
	require.NoError(t, err)
	var uris []string
	for _, resource := range list.Resources {
		uris = append(uris, resource.URI)
	}
	assert.Contains(t, uris, document)
	assert.Equal(t, readFile(t, packageFile("server-everything", "dist/docs/features.md")), u.read(t, document))

	templates, err := u.ListResourceTemplates(bounded(t), nil)
	require.NoError(t, err)
	assert.Len(t, templates.ResourceTemplates, 2)
	assert.Contains(t, u.read(t, "demo://resource/dynamic/text/7"), "Resource 7")
}

func (u *user) read(t *testing.T, uri string) string {
	t.Helper()
	result, err := u.ReadResource(bounded(t), &sdk.ReadResourceParams{URI: uri})
	require.NoError(t, err)
	require.Len(t, result.Contents, 1)
	return result.Contents[0].Text
}

func (u *user) testSampling(t *testing.T) {
	text := u.call(t, "e__trigger-sampling-request", arguments{"prompt": "pieces of eight"})
	assert.Contains(t, text, "parrot")
	assert.Contains(t, text, "pieces of eight")
}

func (u *user) testElicitation(t *testing.T) {
	result := u.result(t, &sdk.CallToolParams{Name: "e__trigger-elicitation-request"})
	assert.Contains(t, textOf(t, result.Content[len(result.Content)-1]), "Ada Lovelace")
}

func (u *user) testLogging(t *testing.T) {
	if u.revision == modern {
		t.Skip("a modern client gets the logs of its own requests, and this server ties its logs to none")
	}
	require.NoError(t, u.SetLoggingLevel(bounded(t), &sdk.SetLoggingLevelParams{Level: "debug"}))
	u.call(t, "e__toggle-simulated-logging", arguments{})
	defer u.call(t, "e__toggle-simulated-logging", arguments{})
	assert.Regexp(t, `level.message`, receive(t, u.logs, "a log message").Data)
}

// The SDK does not wait for a modern subscription to be acknowledged. Should the
// server's first update come too early for it, the next follows five seconds later.
func (u *user) testSubscriptions(t *testing.T) {
	require.NoError(t, u.Subscribe(bounded(t), &sdk.SubscribeParams{URI: document}))
	u.call(t, "e__toggle-subscriber-updates", arguments{})
	assert.Equal(t, document, receive(t, u.updates, "an update"))
	require.NoError(t, u.Unsubscribe(bounded(t), &sdk.UnsubscribeParams{URI: document}))
}
