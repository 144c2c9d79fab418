//go:build interop

package interop

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"patchbay/internal/mcptest"
)

// closeBrowser ends the browser, if a test has started it.
var closeBrowser = func() {}

// sharedBrowser starts the one Chromium of all tests.
var sharedBrowser = sync.OnceValues(func() (context.Context, error) {
	// The sandbox does not work for root, and the browser resolves no name, so it reaches only loopback.
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath("chromium"), chromedp.NoSandbox,
		chromedp.WSURLReadTimeout(patience), chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	ctx, endProcess := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, disconnect := chromedp.NewContext(ctx)
	closeBrowser = func() {
		disconnect()
		endProcess()
	}
	return ctx, chromedp.Do(ctx)
})

// probes are what the tests' expressions can use. They are lost if the page is ever reloaded.
const probes = `
	window.$ = (selector) => document.querySelector(selector);
	window.texts = (selector) => [...document.querySelectorAll(selector)].map((element) => element.innerText).join();
	window.centre = (element) => {
		const box = element.getBoundingClientRect();
		return [box.x + box.width / 2, box.y + box.height / 2];
	};
	window.inSight = (element) => !!element?.contains(document.elementFromPoint(...centre(element)));
	window.orders = [];
	addEventListener("submit", (event) => orders.push(event.submitter.value));
	true`

// A tab is a page in Chromium.
type tab struct {
	t   *testing.T
	ctx context.Context
}

func openTab(t *testing.T, address string) tab {
	chromium, err := sharedBrowser()
	require.NoError(t, err, "run `bash interop/install.sh` first")
	ctx, cancel := context.WithTimeout(chromium, 3*patience)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx, chromedp.WithNewWindow(true))
	t.Cleanup(cancel)

	var complaints mcptest.Log[string] // a breach of the content security policy is one
	console := chromedp.Console(ctx)
	go func() {
		for message, err := range console {
			// The browser also reports each refused request, which some tests bring about.
			if err == nil && !strings.HasPrefix(message.Text, "Failed to load resource") {
				complaints.Add(message.Text)
			}
		}
	}()
	t.Cleanup(func() { assert.Empty(t, complaints.All()) })
	page := tab{t, ctx}
	page.do(chromedp.EmulateViewport(1100, 700))
	// Tests run side by side, and each tab must act as the one in front.
	_, err = chromedp.Call(ctx, emulation.SetFocusEmulationEnabled,
		emulation.SetFocusEmulationEnabledParams{Enabled: true})
	require.NoError(t, err)
	page.visit(address)
	return page
}

func (p tab) visit(address string) {
	p.t.Helper()
	p.do(chromedp.Navigate(address))
	p.run(probes)
}

func (p tab) do(steps ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	require.NoError(p.t, chromedp.Do(p.ctx, steps...))
}

func evaluate[T any](p tab, expression string) T {
	p.t.Helper()
	value, err := chromedp.Run(p.ctx, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
	require.NoError(p.t, err, expression)
	return value
}

func (p tab) run(script string) {
	p.t.Helper()
	evaluate[chromedp.Void](p, script)
}

// check requires that a condition holds now.
func (p tab) check(condition string) {
	p.t.Helper()
	require.True(p.t, evaluate[bool](p, "Boolean("+condition+")"), condition)
}

func (p tab) await(condition string) {
	p.t.Helper()
	_, err := chromedp.Run(p.ctx, chromedp.Poll[bool]("Boolean("+condition+")",
		chromedp.WithPollingTimeout(patience), chromedp.WithPollingInterval(30*time.Millisecond)))
	if err != nil {
		p.t.Fatalf("waiting for %s: %v\n%s", condition, err, p.text("body"))
	}
}

func (p tab) text(selector string) string {
	p.t.Helper()
	return evaluate[string](p, fmt.Sprintf(`texts(%q)`, selector))
}

func (p tab) awaitText(selector, pattern string) {
	p.t.Helper()
	p.await(fmt.Sprintf(`new RegExp(%q, "s").test(texts(%q))`, pattern, selector))
}

// A point is a place in the window.
type point [2]float64

// aim waits until an element can be clicked, and returns where it is.
func (p tab) aim(selector string) point {
	p.t.Helper()
	p.await(fmt.Sprintf(`$(%q)?.matches(":not([aria-disabled], [aria-busy])")`, selector))
	return evaluate[point](p, fmt.Sprintf(`$(%q).scrollIntoView({block: "nearest"}), centre($(%[1]q))`, selector))
}

// clickAt clicks with the mouse. The second click of a double click has the count 2.
func (p tab) clickAt(at point, count int) {
	p.t.Helper()
	p.do(chromedp.MouseClickXY(at[0], at[1], chromedp.ClickCount(count)))
}

// press clicks a button until its order is sent, since the page ignores a click on one that has just moved.
func (p tab) press(selector string) (at point) {
	p.t.Helper()
	for before := len(p.orders()); len(p.orders()) == before; {
		at = p.aim(selector)
		p.clickAt(at, 1)
	}
	return at
}

// orders returns the values of the buttons whose press has counted.
func (p tab) orders() []string { return evaluate[[]string](p, "orders") }

// use puts the focus on an element and types keys.
func (p tab) use(selector, keys string) {
	p.t.Helper()
	p.aim(selector)
	p.run(fmt.Sprintf(`$(%q).focus()`, selector))
	p.do(chromedp.KeyEvent(keys))
}

// scrollToEnd goes to the end of a page that is longer than its window.
func (p tab) scrollToEnd() {
	p.t.Helper()
	p.do(chromedp.EmulateViewport(1100, 300))
	p.await(`scrollTo(0, document.body.scrollHeight), scrollY > 300`)
}

func (p tab) clipboard() string {
	p.t.Helper()
	_, err := chromedp.CallBrowser(p.ctx, browser.SetPermission, browser.SetPermissionParams{
		Permission: &browser.PermissionDescriptor{Name: "clipboard-read"}, Setting: browser.PermissionSettingGranted,
	})
	require.NoError(p.t, err)
	return evaluate[string](p, "navigator.clipboard.readText()")
}
