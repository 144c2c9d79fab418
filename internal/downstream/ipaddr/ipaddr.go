// Package ipaddr tells the addresses of the internet from those that a stranger's server must not lead patchbay to.
package ipaddr

import (
	"net/netip"
	"slices"
)

// reservedRanges are not public, and net/netip has no name for them.
var reservedRanges = []string{
	"0.0.0.0/8", "100.64.0.0/10", "192.0.0.0/24", "240.0.0.0/4", "::/96", "fec0::/10", "64:ff9b:1::/48",
	"2002::/16", "2001::/32", // tunnels to an IPv4 address of the sender's choice
}

// IsPublic reports false for a loopback, private, link-local or reserved address, in any of its spellings.
func IsPublic(address netip.Addr) bool {
	address = address.Unmap().WithZone("")
	if netip.MustParsePrefix("64:ff9b::/96").Contains(address) { // NAT64 leads to the IPv4 address at its end
		address = netip.AddrFrom4([4]byte(address.AsSlice()[12:]))
	}
	reserved := func(prefix string) bool { return netip.MustParsePrefix(prefix).Contains(address) }
	return address.IsGlobalUnicast() && !address.IsPrivate() && !slices.ContainsFunc(reservedRanges, reserved)
}
