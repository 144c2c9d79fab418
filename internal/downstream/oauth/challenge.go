package oauth

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/oauthex"

	"patchbay/internal/state"
)

const (
	challengeFormat = 1
	// probeRequest changes nothing and opens no session.
	// It is a list, because some servers ask for no token in the handshake.
	probeRequest = `{"jsonrpc":"2.0","id":0,"method":"tools/list"}`
)

// A challenge is what a server says about logging in when it refuses a request.
type challenge struct {
	MetadataURL string `json:"metadataUrl,omitzero"`
	Scope       string `json:"scope,omitzero"`
	Error       string `json:"-"`
}

// A challengeFile passes a challenge on to a later login, which runs in another process and may not call a tool.
type challengeFile struct {
	Format int       `json:"format"`
	Latest challenge `json:"latest"`
}

// bearerChallenge returns a response's Bearer challenge, or the zero value.
func bearerChallenge(response *http.Response) challenge {
	challenges, _ := oauthex.ParseWWWAuthenticate(response.Header.Values("WWW-Authenticate"))
	for _, c := range challenges {
		if c.Scheme == "bearer" {
			return challenge{c.Params["resource_metadata"], c.Params["scope"], c.Params["error"]}
		}
	}
	return challenge{}
}

func (f *file) challengePath() string { return filepath.Join(f.dir, f.digest+".challenge") }

func (f *file) notedChallenge() challenge {
	var saved challengeFile
	data, _ := state.ReadFile(f.challengePath())
	if json.Unmarshal(data, &saved) != nil || saved.Format != challengeFormat {
		return challenge{}
	}
	return saved.Latest
}

// noteChallenge may fail in silence, since the next refusal brings the challenge again.
func (f *file) noteChallenge(c challenge) {
	if data, _ := state.ReadFile(f.challengePath()); formatOf(data) > challengeFormat {
		return
	}
	noted := f.notedChallenge()
	if latest := c.filledFrom(noted); latest != noted {
		data, _ := json.Marshal(challengeFile{challengeFormat, latest}) // strings and numbers always encode
		_ = state.Write(f.challengePath(), data)
	}
}

// filledFrom returns the address and the scope of c, each taken from earlier if c lacks it.
func (c challenge) filledFrom(earlier challenge) challenge {
	return challenge{MetadataURL: cmp.Or(c.MetadataURL, earlier.MetadataURL), Scope: cmp.Or(c.Scope, earlier.Scope)}
}

// probe returns what the server says to a request without a token, if anything. The old transports take only a GET.
func (a *Account) probe(ctx context.Context) (challenge, error) {
	for _, try := range []struct{ verb, body string }{{http.MethodPost, probeRequest}, {http.MethodGet, ""}} {
		request, err := http.NewRequestWithContext(ctx, try.verb, a.url.String(), strings.NewReader(try.body))
		if err != nil {
			return challenge{}, err
		}
		for name, value := range a.headers {
			request.Header.Set(name, value)
		}
		request.Host = request.Header.Get("Host")
		request.Header.Set("Accept", "application/json, text/event-stream")
		request.Header.Set("Content-Type", "application/json")
		response, err := httpClient.Do(request)
		if err != nil {
			return challenge{}, fmt.Errorf("cannot ask the server: %w", errors.Unwrap(err))
		}
		response.Body.Close()
		if response.StatusCode == http.StatusUnauthorized {
			return bearerChallenge(response), nil
		}
	}
	return challenge{}, nil
}
