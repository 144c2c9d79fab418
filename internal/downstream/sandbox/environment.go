package sandbox

import (
	"cmp"
	"slices"
	"strings"

	"patchbay/internal/config"
)

var (
	// outsideVariables name places that a confined server cannot reach.
	outsideVariables = []string{
		"XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "XDG_RUNTIME_DIR",
		"DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "HOME", "TMPDIR", "TMP", "TEMP",
	}
	proxyVariables       = []string{"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"}
	certificateVariables = []string{
		"SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE",
	}
)

// confinedEnvironment points a server at its private folders, unless its config has chosen others.
func confinedEnvironment(env []string, chosen map[string]string, private *folders, network config.Network) []string {
	env = slices.DeleteFunc(slices.Clone(env), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		_, isChosen := chosen[name]
		isProxy := slices.Contains(proxyVariables, strings.ToUpper(name)) // its address may hold a password
		return !isChosen && slices.Contains(outsideVariables, name) || isProxy && network != config.NetworkAny
	})
	if own := loopbackAmong(cmp.Or(chosen["NO_PROXY"], chosen["no_proxy"])); own != "" && network != config.NetworkAny {
		env = append(env, "NO_PROXY="+own, "no_proxy="+own)
	}
	places := []string{"HOME=" + private.home, "TMPDIR=" + private.temp, "TMP=" + private.temp, "TEMP=" + private.temp}
	return append(places, env...) // the last entry for a name counts
}

// loopbackAmong returns the part of a NO_PROXY that lets a server reach its own ports.
// Any other host can be reached only through the proxy.
func loopbackAmong(hosts string) string {
	var kept []string
	for host := range strings.SplitSeq(strings.ReplaceAll(hosts, " ", ""), ",") {
		if host == "localhost" || host == "127.0.0.1" || host == "::1" {
			kept = append(kept, host)
		}
	}
	return strings.Join(kept, ",")
}

// withProxy names patchbay's proxy in the usual variables.
func withProxy(env []string, address string) []string {
	env = append(slices.Clip(env), "NODE_USE_ENV_PROXY=1") // or Node's fetch ignores them
	for _, name := range []string{"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"} {
		env = append(env, name+"=http://"+address, strings.ToLower(name)+"=http://"+address)
	}
	return env
}
