package config

import (
	"errors"
	"net"
	"net/netip"
	"strconv"
	"strings"

	"patchbay/internal/lazy"
)

// Host is a destination on the network, or a pattern for several.
type Host struct {
	// Name is a host name in lower case, an address, "*.domain" for the names under a domain, or "*" for all.
	Name string
	Port uint16 // 0 is every port
}

var hostName = lazy.Regexp(`^([a-z\d_-]{1,63}\.)*[a-z\d_-]{1,63}$`)

const maxHostName = 253

// ParseHost reads host or host:port, in any of the spellings that mean the same.
func ParseHost(text string) (Host, error) {
	if strings.Contains(text, "/") {
		return Host{}, errors.New("must be a host or host:port, with no scheme, path or range of addresses")
	}
	var h Host
	name, port, err := net.SplitHostPort(text)
	if err != nil {
		name = strings.TrimSuffix(strings.TrimPrefix(text, "["), "]")
	} else if port != "*" {
		number, err := strconv.ParseUint(port, 10, 16)
		if err != nil || number == 0 {
			return Host{}, errors.New("has a port that is not a number from 1 to 65535")
		}
		h.Port = uint16(number)
	}
	if address, err := netip.ParseAddr(name); err == nil && address.Zone() == "" {
		h.Name = address.Unmap().String()
		return h, nil
	}
	h.Name = strings.ToLower(strings.TrimSuffix(name, "."))
	if h.Name != "*" && (len(h.Name) > maxHostName || !hostName().MatchString(strings.TrimPrefix(h.Name, "*."))) {
		return Host{}, errors.New(`must be an address, a host name in ASCII, or "*." and a domain`)
	}
	return h, nil
}

func (h Host) String() string {
	if h.Port == 0 {
		return h.Name
	}
	return net.JoinHostPort(h.Name, strconv.Itoa(int(h.Port)))
}

// IsWildcard reports whether h stands for names that the user has not spelt out.
func (h Host) IsWildcard() bool { return strings.HasPrefix(h.Name, "*") }

// Loopback returns the addresses of this machine that h names, if it does.
func (h Host) Loopback() []netip.Addr {
	if h.Name == "localhost" {
		return []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()}
	}
	if address, err := netip.ParseAddr(h.Name); err == nil && address.IsLoopback() {
		return []netip.Addr{address}
	}
	return nil
}

// Matches reports whether a destination fits the pattern h.
func (h Host) Matches(to Host) bool {
	if h.Port != 0 && h.Port != to.Port {
		return false
	}
	if domain, isWildcard := strings.CutPrefix(h.Name, "*"); isWildcard {
		return strings.HasSuffix(to.Name, domain)
	}
	return h.Name == to.Name || h.Name == "localhost" && (to.Name == "127.0.0.1" || to.Name == "::1")
}
