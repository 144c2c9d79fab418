package e2e

import (
	"bufio"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"patchbay/internal/mcptest"
)

// ui starts "patchbay ui" and returns its address.
func (r *rig) ui() string {
	address, err := bufio.NewReader(r.launch("ui").stdout).ReadString('\n')
	require.NoError(r.t, err)
	return strings.TrimSpace(address)
}

// press posts a form as a browser on the page would, unless header says otherwise.
func (r *rig) press(address string, form url.Values, header http.Header) (status int, body string) {
	request, err := http.NewRequest(http.MethodPost, address, strings.NewReader(form.Encode()))
	require.NoError(r.t, err)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for name := range header {
		request.Header.Set(name, header.Get(name))
	}
	request.Host = header.Get("Host")
	response, err := http.DefaultClient.Do(request)
	require.NoError(r.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(r.t, err)
	return response.StatusCode, string(text)
}

// formOf returns what the first button for an order sends.
func formOf(t *testing.T, page, order string) url.Values {
	before, _, found := strings.Cut(page, `name="order" value="`+order+`"`)
	require.True(t, found, "no button for %s in %s", order, page)
	form := url.Values{"order": {order}}
	hiddenField := regexp.MustCompile(`type="hidden" name="(\w+)" value="(.*?)"`)
	for _, field := range hiddenField.FindAllStringSubmatch(before[strings.LastIndex(before, "<form"):], -1) {
		form.Set(field[1], field[2])
	}
	return form
}

func TestTheEndpointsPageIsReadOnlyAndKeepsTextAsText(t *testing.T) {
	const token = "sk-0123456789abcdef"
	r := newRig(t)
	s := r.child("<i>a", legacy, object{"env": object{"API_TOKEN": token}})
	s.SetList(mcptest.Tools, mcptest.Tool(unruly).With(object{"description": "<b>bold " + token}))
	s.OnStart(func(p *mcptest.Process) { p.Stderr("<u>logged " + token + "\n") })
	r.add("b", object{"command": "<s>missing"})
	address := r.listen()
	c := r.dial(address, legacy)
	c.Call(unruly, nil)
	c.Call("<q>invented", nil)

	var private string
	ui := r.ui()
	keepDoing(t, func() bool {
		private = r.fetch(ui, "")
		return strings.Contains(private, "&lt;u&gt;logged") && strings.Contains(private, "missing")
	})
	open := r.fetch(address, "/")
	for _, page := range []string{open, private} {
		for _, text := range []string{"i>a", "img src=x>", "b>bold", "s>missing", "q>invented"} {
			assert.Contains(t, page, "&lt;"+strings.ReplaceAll(text, ">", "&gt;"))
			assert.NotContains(t, page, "<"+text)
		}
		for _, absent := range []string{token, "\x1b", "\u202e", "<u>"} {
			assert.NotContains(t, page, absent)
		}
	}
	assert.NotContains(t, open, "<form")
	root := strings.TrimSuffix(address, "mcp")
	response, err := http.Get(root)
	require.NoError(t, err)
	response.Body.Close()
	assert.Contains(t, response.Header.Get("Content-Security-Policy"), "default-src 'none'")
	assert.NotContains(t, response.Header.Get("Content-Security-Policy"), "unsafe")
	status, _ := r.press(root, url.Values{"order": {"stop"}, "server": {"b"}}, nil)
	assert.Equal(t, http.StatusMethodNotAllowed, status)
}

func TestTheEndpointsPageShowsNoPayloads(t *testing.T) {
	const payload = "private-text"
	r := newRig(t)
	s := r.child("a", legacy, object{"confirm": []string{"hold"}})
	s.AddTool("fail", func(c *mcptest.Call) { c.Fail(-32000, "cannot do "+payload) })
	s.AddTool("die", func(c *mcptest.Call) { c.Process.Exit(3, "was given "+payload+"\n") })
	address := r.listen()
	c := r.dial(address, legacy)
	for _, tool := range []string{"a__echo", "a__fail", "a__die"} {
		c.Call(tool, object{"word": payload})
	}
	held := c.Begin("a__hold", object{"word": payload})
	defer held.Cancel()

	var page string
	keepDoing(t, func() bool {
		page = r.fetch(address, "/")
		return strings.Contains(page, "awaits approval") && strings.Contains(page, "exited with status 3")
	})
	assert.NotContains(t, page, payload)

	private := r.fetch(r.ui(), "")
	assert.Contains(t, private, "was given "+payload)
	id := regexp.MustCompile(`data-call="(.*?)"`).FindStringSubmatch(private)[1]
	response, err := http.Get(strings.TrimSuffix(address, "mcp") + "calls/" + id)
	require.NoError(t, err)
	response.Body.Close()
	assert.Equal(t, http.StatusNotFound, response.StatusCode)
}

func TestThePageSaysWhyEachToolIsHidden(t *testing.T) {
	r := newRig(t)
	r.settings["profiles"] = object{"narrow": object{"block": []string{"b__hold"}}}
	r.server("a", back{"http", modern}, object{"allow": []string{"echo", "hold"}, "block": []string{"hold"}})
	r.server("b", back{"http", modern}, object{"expose": "search", "block": []string{"crash"}})
	r.save()
	open(r.serve("--profile", "narrow").client(legacy))
	page := r.fetch(r.ui(), "")
	var rows []string
	serverRow := regexp.MustCompile(`(?s)<td><code>(\w+)</code>.*?<span class="state[^>]*>(.*?)<`)
	for _, row := range serverRow.FindAllStringSubmatch(page, -1) {
		rows = append(rows, row[1]+" "+row[2])
	}
	assert.ElementsMatch(t, []string{
		"a__echo listed", "hold hidden: matches block", "crash hidden: not in allow",
		"b__echo hidden: found by search only", "hold hidden: not in the profile", "crash hidden: matches block",
	}, rows)
	assert.Regexp(t, `1 of 3 tools in context, about [1-9]\d* tokens`, page)
}

func TestOnlyItsOwnPageCanGiveOrdersToTheUI(t *testing.T) {
	r := newRig(t)
	r.child("a", legacy)
	r.save()
	address := r.ui()
	assert.Contains(t, r.fetch(address, ""), "No patchbay is running")
	for range 2 { // the second lists the saved catalog, so only a call waits for its server
		assertEchoes(t, r.connect(legacy), "a")
	}
	stop := formOf(t, r.fetch(address, ""), "stop")
	states := func() (states []string) {
		for _, row := range r.status() {
			states = append(states, row.State)
		}
		return states
	}

	for _, header := range []http.Header{
		{"Sec-Fetch-Site": {"cross-site"}}, {"Sec-Fetch-Site": {"same-site"}},
		{"Origin": {"http://127.0.0.1:1"}}, {"Host": {"rebound.example"}},
	} {
		status, _ := r.press(address, stop, header)
		assert.Equal(t, http.StatusForbidden, status, header)
	}
	root := regexp.MustCompile(`^http://127\.0\.0\.1:\d+/`).FindString(address)
	for _, guess := range []string{root, root + "GUESS/"} {
		status, body := r.press(guess, stop, nil)
		assert.Equal(t, http.StatusNotFound, status)
		assert.NotContains(t, body, strings.Trim(strings.TrimPrefix(address, root), "/"))
	}
	status, _ := r.press(address, url.Values{"order": {"reload"}, "proxy": stop["proxy"]}, nil)
	assert.Equal(t, http.StatusConflict, status)
	assert.Equal(t, []string{"ready", "ready"}, states())

	status, page := r.press(address, stop, http.Header{"Sec-Fetch-Site": {"same-origin"}})
	assert.Equal(t, http.StatusOK, status)
	assert.ElementsMatch(t, []string{"ready", "stopped"}, states())
	r.press(address, formOf(t, page, "start"), nil)
	assert.Equal(t, []string{"ready", "ready"}, states())
}

func TestTheUIApprovesOnlyTheToolsThatItShowed(t *testing.T) {
	r := newRig(t)
	s := r.server("a", back{"http", modern}, object{"pin": true})
	r.save()
	c, address := r.connect(legacy), r.ui()
	s.SetList(mcptest.Tools, poisoned("echo"), mcptest.Tool("hold"))
	s.Notify(mcptest.Tools.Changed, nil)
	awaitTools(c, "a__hold")
	page := r.fetch(address, "")
	assert.Contains(t, page, "&lt;IMPORTANT&gt;")
	assert.Contains(t, page, "hidden: differs from its pin")

	s.SetList(mcptest.Tools, poisoned("echo"), poisoned("hold"))
	s.Notify(mcptest.Tools.Changed, nil)
	awaitTools(c)
	status, body := r.press(address, formOf(t, page, "trust"), nil)
	assert.Equal(t, http.StatusConflict, status)
	assert.Contains(t, body, "changed again")
	assert.Empty(t, toolNames(c))

	r.press(address, formOf(t, r.fetch(address, ""), "trust"), nil)
	awaitTools(c, "a__echo", "a__hold")
}
