package access

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// MetadataPath is where a client learns how to sign in (RFC 9728).
const MetadataPath = "/.well-known/oauth-protected-resource"

// endpointPath is where patchbay itself serves MCP. A web server in front may publish it under another path.
const endpointPath = "/mcp"

// resource is the name that tokens are asked for under: the address of a profile, or without one, of the endpoint.
func (r *rules) resource(request *http.Request, profile string) url.URL {
	resource := url.URL{Scheme: "http", Host: request.Host, Path: endpointPath}
	switch {
	case r.PublicURL != nil:
		resource = *r.PublicURL
	case request.TLS != nil:
		resource.Scheme = "https"
	}
	// A publicUrl may be the address of this very profile.
	if base := profilesPath(resource); profile != "" && base != endpointPath+"/"+profile {
		resource.Path = base + "/" + profile
	}
	return resource
}

// profilesPath returns the path that the profiles are below. A publicUrl without a path names only the site.
func profilesPath(endpoint url.URL) string {
	return cmp.Or(strings.TrimSuffix(endpoint.Path, "/"), endpointPath)
}

// acceptsAudience reports whether a token was issued for the endpoint, or for the profile that the request is sent to.
func (r *rules) acceptsAudience(request *http.Request, profile string, audience []string) bool {
	if slices.Contains(audience, r.OIDC.Audience) {
		return true
	}
	// Without publicUrl a resource is built from the Host header, which counts only if the config names it too.
	endpoint, resource := r.resource(request, ""), r.resource(request, profile)
	isOurs := r.PublicURL != nil || endpoint.String() == r.OIDC.Audience
	return profile != "" && isOurs && slices.Contains(audience, resource.String())
}

func (r *rules) challenge(request *http.Request, profile, code, reason string) *Refusal {
	challenge := `Bearer realm="patchbay"`
	if code != "" {
		challenge += fmt.Sprintf(", error=%q", code)
	}
	if r.OIDC != nil {
		metadata := r.resource(request, profile)
		metadata.Path = MetadataPath + strings.TrimSuffix(metadata.Path, "/")
		challenge += fmt.Sprintf(", resource_metadata=%q", metadata.String())
		if len(r.OIDC.Scopes) > 0 {
			challenge += fmt.Sprintf(", scope=%q", strings.Join(r.OIDC.Scopes, " "))
		}
	}
	return &Refusal{Status: http.StatusUnauthorized, Reason: reason, Challenge: challenge}
}

// profileAskedAbout returns the profile whose metadata a request is for, or "" for the endpoint's.
// It does not check that the profile exists, so that nobody learns the names before signing in.
func (r *rules) profileAskedAbout(request *http.Request) string {
	path := strings.TrimPrefix(request.URL.Path, MetadataPath)
	public := profilesPath(r.resource(request, ""))
	if strings.TrimSuffix(path, "/") == public {
		return ""
	}
	for _, base := range []string{public, endpointPath} {
		if name, ok := strings.CutPrefix(path, base+"/"); ok && !strings.Contains(name, "/") {
			return name
		}
	}
	return ""
}

// ServeMetadata answers at MetadataPath and below it.
func (g *Guard) ServeMetadata(w http.ResponseWriter, request *http.Request) {
	r := g.rules.Load()
	if r.OIDC == nil {
		http.NotFound(w, request)
		return
	}
	resource := r.resource(request, r.profileAskedAbout(request))
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(struct {
		Resource string   `json:"resource"`
		Issuers  []string `json:"authorization_servers"`
		Methods  []string `json:"bearer_methods_supported"`
		Scopes   []string `json:"scopes_supported,omitempty"`
	}{resource.String(), []string{r.OIDC.Issuer}, []string{"header"}, r.OIDC.Scopes})
}
