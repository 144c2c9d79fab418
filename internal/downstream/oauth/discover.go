package oauth

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/oauthex"

	"patchbay/internal/config/origin"
)

const (
	resourceMetadataPath = "/.well-known/oauth-protected-resource"
	maxMetadataSize      = 1 << 20
)

// discover finds a server's issuer, and returns it with a record that lacks only a client and tokens.
// The record's scopes are those to ask for, which include the ones of the login before.
func (a *Account) discover(ctx context.Context, before record) (*oauthex.AuthServerMeta, record, error) {
	challenge, err := a.probe(ctx)
	if err != nil {
		return nil, record{}, err
	}
	challenge = challenge.filledFrom(a.file.notedChallenge())
	resource, err := a.resourceMetadata(ctx, challenge.MetadataURL)
	if err != nil {
		return nil, record{}, err
	}
	named := resource.AuthorizationServers[0]
	issuer, err := a.issuerMetadata(ctx, named)
	if err != nil {
		return nil, record{}, err
	}
	r := record{
		Issuer: issuer.Issuer, TokenURL: issuer.TokenEndpoint, RevocationURL: issuer.RevocationEndpoint,
		Resource: resource.Resource,
	}
	if !sameIssuer(named, issuer.Issuer) {
		r.NamedIssuer = named
	}
	if before.namedIssuer() != r.namedIssuer() {
		if before.Client.Configured {
			return nil, record{}, a.issuerChanged(before.namedIssuer(), r.namedIssuer())
		}
		before.Scopes = nil
	}

	scopes := a.Scopes
	if len(scopes) == 0 {
		scopes = strings.Fields(challenge.Scope)
	}
	if len(scopes) == 0 {
		scopes = resource.ScopesSupported
	}
	r.Scopes = union(scopes, before.Scopes, before.WantedScopes)
	return issuer, r, nil
}

// issuerChanged is the refusal to show a configured client to another issuer than the one that it was used with.
func (a *Account) issuerChanged(before, now string) error {
	logout := "run 'patchbay logout " + a.name + "'"
	if !a.file.identity.IsOperator() {
		logout = "log out"
	}
	return fmt.Errorf("the server now names the issuer %.200q, "+
		"but the clientId was used with %q; if it is meant for the new one, %s first", now, before, logout)
}

// resourceMetadata returns the server's description of itself, with at least one issuer.
// The SDK's function for this cannot tell a document that is missing from one that names another resource.
func (a *Account) resourceMetadata(ctx context.Context, named string) (*oauthex.ProtectedResourceMetadata, error) {
	site := a.url.Scheme + "://" + a.url.Host
	wellKnown := site + resourceMetadataPath
	addresses := []string{named, wellKnown + strings.TrimSuffix(a.url.EscapedPath(), "/"), wellKnown}
	found, err := firstDocument(ctx, addresses, func(m *oauthex.ProtectedResourceMetadata) bool {
		return m.Resource != "" || m.AuthorizationServers != nil
	})
	switch {
	case err != nil:
		return nil, fmt.Errorf("cannot get the server's metadata: %w", err)
	case found == nil: // In revision 2025-03-26 a server is its own issuer.
		return &oauthex.ProtectedResourceMetadata{
			Resource:             site + a.url.EscapedPath(),
			AuthorizationServers: []string{site},
		}, nil
	case !covers(found.Resource, a.url):
		return nil, fmt.Errorf("the server's metadata is for another resource, %.200q", found.Resource)
	case len(found.AuthorizationServers) == 0:
		return nil, errors.New("the server's metadata names no issuer")
	}
	return found, nil
}

// firstDocument returns the first JSON document at the addresses that isMetadata accepts, or nil.
// It passes over anything else, since many sites answer any path with a page, under any status.
// If it finds none, an answer of 5xx is an error, because the document may be there at other times.
func firstDocument[T any](ctx context.Context, addresses []string, isMetadata func(*T) bool) (*T, error) {
	var outage error
	for _, address := range slices.Compact(addresses) {
		if address == "" {
			continue
		}
		status, body, err := get(ctx, address)
		document := new(T)
		switch {
		case err != nil:
			return nil, err
		case status >= http.StatusInternalServerError:
			outage = fmt.Errorf("it answered HTTP %d", status)
		case status == http.StatusOK && json.Unmarshal(body, document) == nil && isMetadata(document):
			return document, nil
		}
	}
	return nil, outage
}

func get(ctx context.Context, address string) (status int, body []byte, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return 0, nil, err
	}
	response, err := httpClient.Do(request)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusOK {
		body, err = io.ReadAll(io.LimitReader(response.Body, maxMetadataSize))
	}
	return response.StatusCode, body, err
}

// covers reports whether a resource is the server's URL, or lies above it on the same origin.
func covers(resource string, server *url.URL) bool {
	u, err := url.Parse(resource)
	if err != nil || !origin.Same(overHTTP(u), server) {
		return false
	}
	sameQuery := u.RawQuery == "" || u.RawQuery == server.RawQuery
	return sameQuery && strings.HasPrefix(server.Path+"/", strings.TrimSuffix(u.Path, "/")+"/")
}
