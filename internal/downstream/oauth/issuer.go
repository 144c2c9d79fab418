package oauth

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/oauthex"

	"patchbay/internal/downstream/ipaddr"
)

const (
	issuerMetadataPath = "/.well-known/oauth-authorization-server"
	openIDMetadataPath = "/.well-known/openid-configuration"
)

var errNoMetadata = errors.New("publishes no OAuth metadata")

// issuerMetadata returns the description of the issuer that a server has named.
// The SDK's function for this gives up at an HTML page, and has no way past its checks of the name and of PKCE.
func (a *Account) issuerMetadata(ctx context.Context, named string) (*oauthex.AuthServerMeta, error) {
	if err := checkIssuerAddress(named); err != nil {
		return nil, fmt.Errorf("the server's issuer is refused: %w", err)
	}
	issuer, err := firstDocument(ctx, issuerMetadataAddresses(named), func(m *oauthex.AuthServerMeta) bool {
		return m.Issuer != "" && m.TokenEndpoint != ""
	})
	if err != nil {
		return nil, fmt.Errorf("cannot get the issuer's metadata: %w", err)
	}
	if issuer == nil {
		return nil, fmt.Errorf("%.200q %w; if the server takes a key, put that under headers; "+
			"if only some of its tools need a login, call one of them first", named, errNoMetadata)
	}
	configured := a.Issuer != "" && sameIssuer(issuer.Issuer, a.Issuer)
	if !configured && !sameIssuer(issuer.Issuer, named) {
		return nil, fmt.Errorf("the server names the issuer %.200q, whose metadata calls it %.200q; "+
			"if they are the same, set oauth.issuer to the second", named, issuer.Issuer)
	}
	for _, address := range []string{issuer.AuthorizationEndpoint, issuer.TokenEndpoint, issuer.RegistrationEndpoint} {
		if err := checkIssuerAddress(address); address != "" && err != nil {
			return nil, fmt.Errorf("the issuer's metadata is unusable: %w", err)
		}
	}
	return issuer, nil
}

// issuerMetadataAddresses returns where to look, in the specification's order.
func issuerMetadataAddresses(issuer string) []string {
	u, err := url.Parse(issuer)
	if err != nil {
		return nil
	}
	path := strings.TrimSuffix(u.Path, "/")
	var addresses []string
	for _, u.Path = range []string{issuerMetadataPath + path, openIDMetadataPath + path, path + openIDMetadataPath} {
		addresses = append(addresses, u.String())
	}
	return addresses
}

func sameIssuer(a, b string) bool { return strings.TrimSuffix(a, "/") == strings.TrimSuffix(b, "/") }

// checkIssuerAddress is checkAddress that also keeps a server from pointing patchbay at a private IP address.
func checkIssuerAddress(address string) error {
	if err := checkAddress(address); err != nil {
		return err
	}
	u, _ := url.Parse(address) // checkAddress has parsed it
	ip, err := netip.ParseAddr(u.Hostname())
	if err == nil && !ip.IsLoopback() && !ipaddr.IsPublic(ip) {
		return fmt.Errorf("%.200q is a private address", address)
	}
	return nil
}
