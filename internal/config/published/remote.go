package published

import (
	"net/url"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/net/http/httpguts"
)

func (c *converter) convertRemote(r remote) {
	request := c.request
	switch r.kind() {
	case "streamable-http", "streamable", "http":
		c.plan.transport = "http"
	case "sse":
		c.plan.transport = "sse"
	default:
		c.failf("patchbay does not know this transport")
	}
	if len(request.Env)+len(request.Args)+len(request.LauncherArgs) > 0 || request.Pin != "" {
		c.failf("a remote server takes no --env, --pin or arguments")
	}
	c.limitInputs(r.Headers)
	if c.err != nil {
		return
	}

	address := input{Value: scalar(strings.TrimSpace(r.URL)), Variables: r.Variables, IsRequired: true}
	c.plan.url = c.fill(address, slot{remote: true})
	if !isWebAddress(c.plan.url) {
		c.failf("its address is no http or https URL")
	}
	c.plan.settings = slices.Clone(request.Headers)
	for _, header := range r.Headers {
		c.addHeader(header)
	}
}

func (c *converter) addHeader(header input) {
	if c.plan.settings.has(header.Name) {
		return
	}
	if !httpguts.ValidHeaderFieldName(header.Name) {
		c.warnf("left out the header %s, whose name is not valid", excerpt(header.Name))
		return
	}
	at := c.slotFor(header.Name)
	at.remote = true
	value := c.resolve(header, at)
	if strings.ContainsFunc(value.source(), unicode.IsControl) {
		c.failf("the header %s holds a line break or another control character", excerpt(header.Name))
	}
	if value != nil {
		c.plan.settings = append(c.plan.settings, Setting{header.Name, value})
	}
}

// isWebAddress checks a URL as far as it is known. A reference passes for a host or a port, or for the whole start.
func isWebAddress(address Value) bool {
	var sample strings.Builder
	for i, p := range address.merged() {
		switch {
		case !p.expands:
			sample.WriteString(p.text)
		case i == 0:
			sample.WriteString("https://host")
		default:
			sample.WriteString("1")
		}
	}
	u, err := url.Parse(sample.String())
	return err == nil && u.Hostname() != "" && (u.Scheme == "http" || u.Scheme == "https")
}
