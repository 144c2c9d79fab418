//go:build linux

package bench

import (
	"crypto/rand"
	"fmt"
	"os/exec"
	"strconv"
	"testing"

	"patchbay/internal/mcptest"
)

// BenchmarkScaleOfIdentities has people join one after another, each with a session, a stream, a key and an instance
// of one remote server. Then the last one calls, while the others stay, and then each of them in turn does.
func BenchmarkScaleOfIdentities(b *testing.B) {
	const calls = 5000
	tenfold(b, 100, func(b *testing.B, binary string, count int) figures {
		_, remote := startOnHTTP(b, func(host, port string) *exec.Cmd {
			tools := strconv.Itoa(toolsEach)
			return exec.Command(testBinary(), serverCommand, "-modern", "-tools", tools, "-http", host+":"+port)
		})
		var secrets []string
		var tokens []mcptest.Object
		for i := range count {
			secrets = append(secrets, rand.Text())
			tokens = append(tokens, mcptest.Object{
				"name": fmt.Sprint("person-", i), "token": secrets[i], "variables": mcptest.Object{"KEY": rand.Text()},
			})
		}
		headers := mcptest.Object{"Authorization": "Bearer ${user:KEY}"}
		server := mcptest.Object{"url": remote, "scope": "user", "headers": headers}
		h := newHome(b, binary, nil)
		h.configure(mcptest.Object{"mcpServers": mcptest.Object{"a": server}, "http": mcptest.Object{"tokens": tokens}})
		p, url := h.serveHTTP()
		defer p.stop()

		f, clients, tool := figures{}, []*client{}, toolOf("a", 0)
		f.timed(p, constant, "join", count, func() {
			for _, secret := range secrets {
				c, link := dialWith(b, secret, url, mcptest.Legacy)
				link.listen(b)
				c.list(b, toolsEach)
				clients = append(clients, c)
			}
		})
		f.timed(p, constant, "call", calls, func() {
			load{callers: 1, calls: calls, size: 100}.run(b, tool, clients[count-1])
		})
		f.timed(p, constant, "call-in-turn", calls, func() {
			for i := range calls {
				load{callers: 1, calls: 1, size: 100}.run(b, tool, clients[i%count])
			}
		})
		f[linear("MB")], _ = memory(b, p.Proc)
		return f
	})
}
