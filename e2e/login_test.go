package e2e

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"patchbay/internal/downstream/oauth/oauthtest"
	"patchbay/internal/mcptest"
	"patchbay/internal/state"
	"patchbay/internal/state/disktest"
)

// loginBacks has each remote transport, and each era.
var loginBacks = []back{{"http", legacy}, {"http", modern}, {"sse", legacy}, {"ws", modern}}

const loginAdvice = "'patchbay login a'"

// hosted adds the server "a", which takes only the tokens of the returned issuer.
func (r *rig) hosted(b back, settings ...object) (*mcptest.Server, *oauthtest.Issuer) {
	s, issuer := mcptest.NewServer(r.t, "a", b.era), oauthtest.NewIssuer(r.t)
	r.remote("a", issuer.Guard(b.handler(s)), append(settings, object{"type": b.transport})...)
	return s, issuer
}

// login logs in to "a" as over SSH, by pasting the redirect back.
func (r *rig) login() {
	r.env["BROWSER"] = r.path("no-browser")
	p := r.launch("login", "a")
	go func() {
		for lines := bufio.NewScanner(p.stderr); lines.Scan(); {
			p.log.Add(lines.Text())
		}
	}()
	redirect, err := oauthtest.Agree(p.awaitLog(`http://\S+/authorize\?\S+`))
	require.NoError(r.t, err)
	fmt.Fprintf(p.stdin, " '%s'\r\n", redirect)
	require.Zero(r.t, p.wait())
}

func (r *rig) loginFile() string {
	files, err := filepath.Glob(r.path("state/logins/*.json"))
	require.NoError(r.t, err)
	require.Len(r.t, files, 1)
	return files[0]
}

func refreshes(issuer *oauthtest.Issuer) int { return len(issuer.Seen("grant_type", "refresh_token")) }

func assertNeedsLogin(t *testing.T, reply mcptest.Message) {
	t.Helper()
	assertDelivery(t, "not_delivered", reply)
	assert.Contains(t, reply.Text(), loginAdvice)
}

func TestARunningInstanceFollowsLoginAndLogout(t *testing.T) {
	each(t, loginBacks, func(t *testing.T, r *rig, b back) {
		_, issuer := r.hosted(b)
		c := r.connect(legacy)
		assert.Empty(t, toolNames(c))
		assert.Regexp(t, "(?s)a: needs-login.*"+loginAdvice, c.Call("patchbay__status", nil).Text())
		for _, command := range []string{"status", "check"} {
			output, _ := r.run(command)
			assert.Regexp(t, "(?s)a +needs-login.*"+loginAdvice, output)
		}
		assert.Empty(t, issuer.Requests.All(), "only the login command goes to the issuer")

		r.login()
		awaitTools(c, standardTools("a")...)
		assertEchoes(t, c, "a")
		assert.NotContains(t, c.Call("patchbay__status", nil).Text(), loginAdvice)

		output, status := r.run("logout", "a")
		assert.Equal(t, "Logged out of a.\n", output)
		assert.Zero(t, status)
		assert.Len(t, issuer.Seen("path", "/revoke"), 2)
		assertNeedsLogin(t, c.Call("a__echo", nil))
		assert.ElementsMatch(t, standardTools("a"), toolNames(c))
		assert.ElementsMatch(t, standardTools("a"), toolNames(r.connect(legacy)), "from the saved catalog")

		r.login()
		assertEchoes(t, c, "a")
	})
}

func TestOnlyLoginOpensTheBrowserAndAServerWaitsForItInSilence(t *testing.T) {
	r := newRig(t)
	browser := mcptest.NewServer(t, "browser", legacy)
	program, args := browser.Command()
	r.env["BROWSER"] = program + " " + strings.Join(args, " ")
	issuer := oauthtest.NewIssuer(t)
	guarded := issuer.Guard(mcptest.NewServer(t, "a", modern).HTTP())
	var probes atomic.Int32
	r.remote("a", http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if req.Header.Get("Mcp-Method") == "server/discover" {
			probes.Add(1)
		}
		guarded.ServeHTTP(w, req)
	}), object{"healthInterval": 0})
	p := r.serve()
	c := open(p.client(legacy))

	login := r.launch("login", "a")
	opened := browser.AwaitStart(1).Args
	require.Len(t, opened, 1)
	page, err := http.Get(opened[0])
	require.NoError(t, err)
	page.Body.Close()
	require.Zero(t, login.wait())
	awaitTools(c, standardTools("a")...)
	assert.EqualValues(t, 2, probes.Load(), "one before the login and one after")

	r.run("logout", "a")
	p.log.Await(t, "the logout to be noticed without a call", 2, func(line string) bool {
		return strings.Contains(line, loginAdvice)
	})
	assert.Len(t, browser.Processes.All(), 1)
}

func TestFiveProcessesShareOneRefresh(t *testing.T) {
	r := newRig(t)
	s, issuer := r.hosted(back{"http", modern})
	r.login()
	var clients []*mcptest.Client
	for range 5 {
		clients = append(clients, r.connect(legacy))
		assertEchoes(t, clients[len(clients)-1], "a")
	}
	for round := 1; round <= 3; round++ {
		issuer.ExpireTokens()
		var calls []*mcptest.Pending
		for _, c := range clients {
			calls = append(calls, c.Begin("a__echo", nil), c.Begin("a__echo", nil))
		}
		for _, call := range calls {
			assert.Equal(t, "a ran echo", call.Wait().Text())
		}
		assert.Equal(t, round, refreshes(issuer))
		assert.Len(t, s.Calls("echo"), 5+10*round)
	}
}

func TestAnExpiredTokenIsRenewedForAHandshake(t *testing.T) {
	each(t, loginBacks, func(t *testing.T, r *rig, b back) {
		_, issuer := r.hosted(b)
		r.login()
		issuer.ExpireTokens()
		output, _ := r.run("call", "a__echo")
		assert.Equal(t, "a ran echo\n", output)
		assert.Equal(t, 1, refreshes(issuer))
	})
}

func TestACallRefusedWith401IsResentOnceAndOnlyWithANewToken(t *testing.T) {
	r := newRig(t)
	s, issuer := r.hosted(back{"http", modern})
	s.AddTool("private", func(c *mcptest.Call) {
		c.Respond(func(w http.ResponseWriter) { w.WriteHeader(http.StatusUnauthorized) })
	})
	r.login()
	c := r.connect(legacy)
	assertNeedsLogin(t, c.Call("a__private", nil))
	calls := s.Calls("private")
	require.Len(t, calls, 2)
	assert.NotEqual(t, calls[0].Header.Get("Authorization"), calls[1].Header.Get("Authorization"))
	assertEchoes(t, c, "a")

	issuer.Bend(func(s *oauthtest.Script) {
		s.OnToken = func(http.ResponseWriter) bool { panic(http.ErrAbortHandler) }
	})
	reply := c.Call("a__private", nil)
	assertDelivery(t, "not_delivered", reply)
	assert.NotContains(t, reply.Text(), loginAdvice, "the login is not to blame")
	assert.Len(t, s.Calls("private"), 3)
}

func TestALoginThatTheIssuerEndedIsRefreshedNoMore(t *testing.T) {
	r := newRig(t)
	_, issuer := r.hosted(back{"http", legacy})
	r.login()
	c := r.connect(legacy)
	issuer.EndLogins()
	for range 3 {
		assertNeedsLogin(t, c.Call("a__echo", nil))
	}
	assert.Equal(t, 1, refreshes(issuer))
}

func TestInsufficientScopeAsksForAWiderLogin(t *testing.T) {
	r := newRig(t)
	s, issuer := r.hosted(back{"http", modern})
	s.AddTool("edit", replying(mcptest.Text("edited")))
	r.login()
	c := r.connect(legacy)
	assertNeedsLogin(t, c.Call("a__edit", nil))
	assert.Contains(t, c.Call("patchbay__status", nil).Text(), "a: ready")

	r.login()
	assert.Equal(t, "read write", issuer.Seen("path", "/authorize")[1].Get("scope"))
	assert.Equal(t, "edited", c.Call("a__edit", nil).Text())
}

func TestAMachineNeedsNoLoginCommand(t *testing.T) {
	r := newRig(t)
	r.env["THE_SECRET"] = oauthtest.ClientSecret
	_, issuer := r.hosted(back{"http", modern}, object{"oauth": object{
		"grant": "client_credentials", "clientId": oauthtest.ClientID, "clientSecret": "${THE_SECRET}",
	}})
	c := r.connect(legacy)
	assertEchoes(t, c, "a")
	issuer.ExpireTokens()
	assertEchoes(t, c, "a")
	assert.Len(t, issuer.Seen("grant_type", "client_credentials"), 2)
	saved, err := os.ReadFile(r.loginFile())
	require.NoError(t, err)
	assert.NotContains(t, string(saved), oauthtest.ClientSecret)
}

func TestAMachineWithAWrongSecretIsToldToCheckIt(t *testing.T) {
	r := newRig(t)
	r.hosted(back{"http", modern}, object{"oauth": object{
		"grant": "client_credentials", "clientId": oauthtest.ClientID, "clientSecret": "a wrong secret",
	}})
	output, status := r.run("check")
	assert.Equal(t, 1, status)
	assert.Contains(t, output, "Next: It logs in as a machine, so check the clientId, clientSecret")
}

func TestADamagedLoginIsKeptUntilTheNext(t *testing.T) {
	r := newRig(t)
	r.hosted(back{"http", legacy})
	r.login()
	r.fillCatalog()
	require.NoError(t, os.WriteFile(r.loginFile(), []byte(`{"format":`), 0o600))
	c := r.connect(legacy)
	reply := c.Call("a__echo", nil)
	assertNeedsLogin(t, reply)
	assert.Contains(t, reply.Text(), "is damaged")
	saved, err := os.ReadFile(r.loginFile())
	require.NoError(t, err)
	assert.Equal(t, `{"format":`, string(saved))

	r.login()
	assertEchoes(t, c, "a")
}

func TestATokenStaysWithItsOriginAndOutOfMessages(t *testing.T) {
	r := newRig(t)
	s, issuer := mcptest.NewServer(t, "a", legacy), oauthtest.NewIssuer(t)
	elsewhere := mcptest.NewSite(t, s.HTTP())
	elsewhere.Start()
	var moved atomic.Bool
	r.remote("a", issuer.Guard(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if moved.Load() {
			http.Redirect(w, req, elsewhere.URL, http.StatusTemporaryRedirect)
		} else {
			http.Error(w, "no use for "+req.Header.Get("Authorization"), http.StatusInternalServerError)
		}
	})))
	r.login()
	output, _ := r.run("check")
	assert.Contains(t, output, "no use for Bearer [redacted]")

	moved.Store(true)
	assertEchoes(t, r.connect(legacy), "a")
	for _, request := range s.Requests.All() {
		assert.Empty(t, request.Header.Get("Authorization"))
	}
}

func TestSomeServersTakeNoLogin(t *testing.T) {
	eachCase(t, map[string]object{
		"own header": {"headers": object{"authorization": "Bearer fixed"}},
		"turned off": {"oauth": false},
	}, func(t *testing.T, r *rig, settings object) {
		r.hosted(back{"http", legacy}, settings)
		output, _ := r.run("check")
		assert.Contains(t, output, "HTTP 401")
		assert.NotContains(t, output, loginAdvice)
		for name, want := range map[string]string{"a": "takes no login", "b": "no enabled server"} {
			output, status := r.run("login", name)
			assert.Equal(t, 2, status)
			assert.Contains(t, output, want)
		}
	})
}

// partlyHosted adds the server "a", of which only the tool "private" needs a login.
// Nothing but the refusal of that tool says where the metadata is.
func (r *rig) partlyHosted(era era, settings ...object) *mcptest.Server {
	s, issuer := mcptest.NewServer(r.t, "a", era), oauthtest.NewIssuer(r.t)
	s.AddTool("private", replying(mcptest.Text("let in")))
	public := s.HTTP()
	r.remote("a", http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		body, _ := io.ReadAll(req.Body)
		req.Body = io.NopCloser(bytes.NewReader(body))
		switch {
		case strings.HasPrefix(req.URL.Path, "/.well-known/"):
			fmt.Fprint(w, "<html>")
		case req.URL.Path == "/about" || bytes.Contains(body, []byte(`"private"`)):
			issuer.Guard(public).ServeHTTP(w, req)
		default:
			public.ServeHTTP(w, req)
		}
	}), settings...)
	return s
}

func TestALoginLearnsFromTheChallengeOfACall(t *testing.T) {
	each(t, []back{{"http", legacy}, {"http", modern}}, func(t *testing.T, r *rig, b back) {
		s := r.partlyHosted(b.era)
		output, _ := r.run("login", "a")
		assert.Contains(t, output, "call one of them first")
		c := r.connect(legacy)
		handshakes := len(s.Received("initialize"))
		assertNeedsLogin(t, c.Call("a__private", nil))
		assert.Contains(t, c.Call("patchbay__status", nil).Text(), "a: ready")
		assertEchoes(t, c, "a")
		assert.Len(t, s.Received("initialize"), handshakes, "the session goes on")

		r.login()
		assert.Equal(t, "let in", c.Call("a__private", nil).Text())
	})
}

func TestAMachineLearnsFromTheChallengeOfACall(t *testing.T) {
	r := newRig(t)
	r.partlyHosted(modern, object{"oauth": object{
		"grant": "client_credentials", "clientId": oauthtest.ClientID, "clientSecret": oauthtest.ClientSecret,
	}})
	c := r.connect(legacy)
	assertEchoes(t, c, "a")
	assert.Equal(t, "let in", c.Call("a__private", nil).Text())
}

// refreshUnsaved starts a patchbay, and has it refresh its login on a disk that has no room at all.
func (r *rig) refreshUnsaved(disk *disktest.Disk) (*program, *oauthtest.Issuer) {
	disk.NeedMount()
	require.NoError(r.t, os.Symlink(disk.Dir, r.path("state")))
	_, issuer := r.hosted(back{"http", modern})
	r.login()
	p := r.serve()
	c := open(p.client(legacy))
	r.fillCatalog()
	state.Unreserve(r.loginFile())
	disk.Fill()
	issuer.ExpireTokens()
	assertEchoes(r.t, c, "a")
	return p, issuer
}

func TestAnotherProcessWaitsForTokensThatAreNotSavedYet(t *testing.T) {
	disktest.Run(t, func(disk *disktest.Disk) {
		r := newSerialRig(t)
		_, issuer := r.refreshUnsaved(disk)
		other := r.connect(legacy)
		assertNeedsLogin(t, other.Call("a__echo", nil))

		disk.Free()
		keepDoing(t, func() bool { return strings.Contains(other.Call("patchbay__status", nil).Text(), "a: ready") })
		assertEchoes(t, other, "a")
		assert.Equal(t, 1, refreshes(issuer))
	})
}

func TestUnsavedTokensAreSavedAtExit(t *testing.T) {
	disktest.Run(t, func(disk *disktest.Disk) {
		r := newSerialRig(t)
		p, issuer := r.refreshUnsaved(disk)
		disk.Free()
		p.finish()
		issuer.ExpireTokens()
		assertEchoes(t, r.connect(legacy), "a")
	})
}

func TestASpentTokenIsNotSentAfterItsProcessHasEnded(t *testing.T) {
	disktest.Run(t, func(disk *disktest.Disk) {
		r := newSerialRig(t)
		p, issuer := r.refreshUnsaved(disk)
		p.finish()
		p.awaitLog("a renewed login was not saved")
		disk.Free()
		output, _ := r.run("check")
		assert.Contains(t, output, loginAdvice)
		assert.Equal(t, 1, refreshes(issuer))

		r.login()
		assertEchoes(t, r.connect(legacy), "a")
	})
}
