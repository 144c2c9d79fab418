// Package identity defines who a person is to patchbay. Whatever belongs to one person is filed under an Identity.
package identity

import (
	"fmt"
	"strings"

	"patchbay/internal/state"
)

const (
	tokenPrefix   = "token:"
	subjectPrefix = "oidc:"
)

// Identity is one authenticated person. The zero value is the operator, who is
// the one user on stdio, and over HTTP without authentication.
type Identity struct {
	// Name is for people to read, such as token:ada. Somebody else may have it later.
	Name string `json:"name"`
	// Key is this person's alone, in every process and for good. It can name a file, and reveals no secret.
	Key string `json:"key"`
}

// OfToken returns the holder of a static token. The secret is part of the Key, because nothing else can show
// that a name has passed to another person while patchbay was not running.
func OfToken(name, secret string) Identity { return newIdentity(tokenPrefix+name, secret) }

// OfSubject returns a subject of an OpenID provider. The issuer is part of the Key, because another provider may give
// the same subject to somebody else.
func OfSubject(issuer, subject string) Identity { return newIdentity(subjectPrefix+subject, issuer) }

func newIdentity(name, distinction string) Identity {
	return Identity{Name: name, Key: state.Digest(fmt.Sprintf("identity %q %q", name, distinction))}
}

// IsOperator reports whether nobody has authenticated.
func (id Identity) IsOperator() bool { return id == Identity{} }

// IsFrom reports whether id is a subject of the given provider.
func (id Identity) IsFrom(issuer string) bool {
	subject, ok := strings.CutPrefix(id.Name, subjectPrefix)
	return ok && id == OfSubject(issuer, subject)
}
