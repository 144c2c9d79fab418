package config

import "strings"

// Rates are the rate limits of identities. They are kept apart from Token and OIDC,
// because a change to one of those ends its clients' sessions, and a new limit should not.
type Rates struct {
	tokens  map[string]Rate // by name
	subject Rate            // for each subject of the provider
}

// RateOf returns the limit of an identity, such as "token:NAME" or "oidc:SUBJECT".
func (r *Rates) RateOf(identity string) Rate {
	switch kind, name, _ := strings.Cut(identity, ":"); kind {
	case "token":
		return r.tokens[name]
	case "oidc":
		return r.subject
	}
	return Rate{}
}

func (r httpResolver) rates(d *httpDraft) Rates {
	rates := Rates{subject: d.oidc.rate}
	for _, token := range d.tokens {
		if token.rate.Count == 0 {
			continue
		}
		if rates.tokens == nil {
			rates.tokens = map[string]Rate{}
		}
		rates.tokens[r.value(token.name)] = token.rate
	}
	return rates
}
