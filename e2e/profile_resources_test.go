package e2e

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const publicSite = "https://mcp.example.com"

func TestAProfileIsAResourceOfItsOwn(t *testing.T) {
	type paths struct{ endpoint, profile string }
	eachCase(t, map[string]paths{
		"usual":          {"/mcp", "/mcp/docs"},
		"another path":   {"/team/mcp", "/team/mcp/docs"},
		"below /mcp":     {"/mcp/team", "/mcp/team/docs"},
		"trailing slash": {"/team/", "/team/docs"},
		"no path":        {"", "/mcp/docs"},
	}, func(t *testing.T, r *rig, public paths) {
		r.server("a", back{"http", modern})
		r.settings["profiles"] = object{"docs": object{}, "other": object{}}
		p := r.provider(nil)
		r.settings["http"] = object{"publicUrl": publicSite + public.endpoint, "oidc": object{"issuer": p.Issuer()}}
		url := r.listen()
		resourceAt := func(path string) string {
			return r.get(url, metadataPath+path, nil).Raw.Get("resource").Text()
		}

		for _, header := range []http.Header{nil, bearing(secretOf("nobody"))} {
			assert.Contains(t, r.knock(url+"/docs", header).Header.Get("WWW-Authenticate"),
				`resource_metadata="`+publicSite+metadataPath+public.profile+`"`)
		}
		assert.Equal(t, publicSite+public.profile, resourceAt(public.profile))
		assert.Equal(t, publicSite+public.endpoint, resourceAt(public.endpoint))

		narrow := bearing(p.issue(object{"aud": publicSite + public.profile}))
		wide := bearing(p.issue(object{"aud": publicSite + public.endpoint}))
		assert.Equal(t, "a ran echo", r.knock(url+"/docs", narrow).Text())
		for _, path := range []string{"", "/", "/other"} {
			assert.Equal(t, http.StatusUnauthorized, r.knock(url+path, narrow).Status, path)
			assert.Equal(t, "a ran echo", r.knock(url+path, wide).Text(), path)
		}
	})
}

func TestAPublicURLMayBeThatOfAProfile(t *testing.T) {
	r := newRig(t)
	r.settings["profiles"] = object{"docs": object{}}
	r.provider(nil)
	r.alsoHTTP(object{"publicUrl": publicSite + "/mcp/docs"})
	assert.Contains(t, r.knock(r.listen()+"/docs", nil).Header.Get("WWW-Authenticate"), metadataPath+`/mcp/docs"`)
}

func TestATokenForAProfileOpensNoMoreThanItsClaimAndItsAudience(t *testing.T) {
	r := newRig(t)
	r.server("a", back{"http", modern})
	r.settings["profiles"] = object{"docs": object{}, "other": object{}}
	p := r.provider(object{"profileClaim": "team", "profiles": object{"staff": "*", "guests": "other"}})
	r.alsoHTTP(object{"publicUrl": publicSite + "/mcp"})
	url := r.listen()
	forDocs := func(team string) http.Header {
		return bearing(p.issue(object{"aud": publicSite + "/mcp/docs", "team": team}))
	}
	assert.Equal(t, http.StatusForbidden, r.knock(url+"/docs", forDocs("guests")).Status)

	wideSession := r.dialWith(p.issue(object{"team": "staff"}), url, legacy).Header
	require.NotEmpty(t, wideSession.Get("Mcp-Session-Id"))
	wideSession.Set("Authorization", forDocs("staff").Get("Authorization"))
	assert.Equal(t, http.StatusNotFound, r.get(url, "/mcp/docs", wideSession).Status)
}

func TestTheHostHeaderDoesNotChooseTheAudience(t *testing.T) {
	r := newRig(t)
	r.server("a", back{"http", modern})
	r.settings["profiles"] = object{"docs": object{}}
	p := r.provider(nil)
	r.save()
	url := r.listen()
	token := bearing(p.issue(object{"aud": url + "/docs"}))
	assert.Equal(t, http.StatusUnauthorized, r.knock(url+"/docs", token).Status)

	r.alsoHTTP(object{"oidc": object{"issuer": p.Issuer(), "audience": url}})
	r.save()
	keepDoing(t, func() bool { return r.knock(url+"/docs", token).Status == http.StatusOK })
	assert.Equal(t, http.StatusUnauthorized, r.knock(url, token).Status)
}
