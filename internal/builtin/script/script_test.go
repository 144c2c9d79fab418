package script

import (
	"context"
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"patchbay/internal/call"
	"patchbay/internal/config"
	"patchbay/internal/wire"
)

// fakeTools has "echo", which returns its arguments, "fail", and "hold", which ends when it is cancelled.
type fakeTools struct {
	people Waits
	held   chan struct{}

	mu    sync.Mutex
	calls []string
}

func (f *fakeTools) Call(ctx context.Context, name string, arguments wire.Value) Answer {
	f.mu.Lock()
	f.calls = append(f.calls, name)
	f.mu.Unlock()
	switch name {
	case "echo":
		return Answer{Outcome: call.OK, Value: arguments}
	case "fail":
		return Answer{Outcome: call.Errored, Message: "it broke"}
	}
	f.held <- struct{}{}
	<-ctx.Done()
	return Answer{Outcome: call.Unknown, Message: "cancelled"}
}

func (f *fakeTools) Search(_ context.Context, arguments wire.Value) Answer {
	return Answer{Outcome: call.OK, Value: arguments}
}

func (f *fakeTools) Describe(_ context.Context, name string) Answer {
	return Answer{Outcome: call.OK, Value: wire.String(name)}
}

func newScript(code string) (Script, *fakeTools) {
	tools := &fakeTools{held: make(chan struct{}, 10)}
	limits := config.Scripts{Timeout: time.Minute, Memory: 128 << 20, MaxCalls: 10}
	return Script{Code: code, Limits: limits, MaxMessageSize: 500_000, Tools: tools, People: &tools.people}, tools
}

func runCode(t *testing.T, code string) Result {
	s, _ := newScript(code)
	return s.Run(t.Context())
}

func TestWhatAScriptReturns(t *testing.T) {
	for code, want := range map[string]string{
		`return 1 + 1`:                 `2`,
		`// nothing`:                   `null`,
		"\ufeffreturn 'a\\nb é 😀'\r\n": `"a\nb é 😀"`,
		`return tools.call("echo")`:    `{}`,
		`return tools.call("echo", {a: ["\u0000", null]})`: `{"a":["\u0000",null]}`,
		`return tools.search("words", {limit: 2})`:         `{"limit":2,"query":"words"}`,
		`return tools.search({server: "a"})`:               `{"server":"a"}`,
		`return tools.describe("a__b")`:                    `"a__b"`,

		`try { await tools.call("fail") } catch (e) { return [e.message, e.outcome] }`: `["it broke","error"]`,
		`return Promise.all([1, 2, 3].map(n => tools.call("echo", {n})))`:              `[{"n":1},{"n":2},{"n":3}]`,
	} {
		result := runCode(t, code)
		require.NoError(t, result.Err, code)
		assert.Equal(t, want, string(result.Value), code)
	}
}

func TestLargeIntegersPassExactly(t *testing.T) {
	result := runCode(t, `
		const {n} = await tools.call("echo", {n: [2n ** 53n + 1n, -(10n ** 24n) - 1n, 2 ** 53 - 1, 0.5, 1e300]})
		return tools.call("echo", {n, types: n.map(each => typeof each).join()})`)
	assert.Equal(t, `{"n":[9007199254740993,-1000000000000000000000001,9007199254740991,0.5,1e+300],`+
		`"types":"bigint,bigint,number,number,number"}`, string(result.Value))
}

func TestAScriptHasNoWayOut(t *testing.T) {
	result := runCode(t, `return ["std", "os", "process", "require", "fetch", "report"].filter(n => n in globalThis)`)
	assert.Equal(t, `[]`, string(result.Value))
}

func TestAnErrorHasTheLineThatItsAuthorWrote(t *testing.T) {
	for code, want := range map[string]string{
		"let = = 1":                                "failed at line 1: SyntaxError",
		"1;\r\n2;\r\nlet = = 1\r\n":                "failed at line 3: SyntaxError",
		"1;\nif (true) {\n":                        "failed at line 2: SyntaxError",
		"1;\nimport fs from 'fs'":                  "failed at line 2: SyntaxError",
		"1;\nnull.x\n3":                            "failed at line 2: TypeError",
		"await null;\n\nmissing()\n4":              "failed at line 3: ReferenceError",
		"1;\nJSON.parse('\\n\\n\\n{');\n3;\n4":     "failed at line 2: SyntaxError",
		"function f() {\nthrow Error('x')\n}\nf()": "failed at line 2: Error: x",
		"1;\nawait tools.call('fail');\n3":         "failed at line 2: Error: it broke",
		"1;\nawait tools.call(5);\n3":              "failed at line 2: TypeError: tools.call takes a string",
		"1;\nawait tools.call('echo', 'x');\n3":    "failed at line 2: TypeError: the second argument",

		"await Promise.all([\ntools.call('echo'),\ntools.call('fail'),\n])": "failed at line 3: Error: it broke",

		"throw {code: 7}":                 `failed: {"code":7}`,
		"const a = {}; a.a = a; return a": "failed: TypeError: circular reference",
		"await import('os')":              "could not load module",
	} {
		assert.ErrorContains(t, runCode(t, code).Err, want, code)
	}
}

func TestARunawayEndsWithTheNameOfItsLimit(t *testing.T) {
	for code, limit := range map[string]string{
		`for (;;) {}`:                   "scripts.timeout",
		`for (;;) await null`:           "scripts.timeout",
		`/(a+)+b/.test("a".repeat(80))`: "scripts.timeout",
		`Array.prototype.indexOf.call({length: 2 ** 53 - 1}, 1)`: "scripts.timeout",
		`await new Promise(() => {})`:                            "scripts.timeout",
		`await tools.call("hold")`:                               "scripts.timeout",

		`const all = []; for (;;) all.push(new Array(1e5).fill(1))`:      "scripts.memory",
		`const all = []; for (;;) all.push({})`:                          "scripts.memory",
		`let list = null; for (;;) list = {list}`:                        "scripts.memory",
		`globalThis.list = null; for (;;) { list = {list}; await null }`: "scripts.memory",
		`const m = new Map(); for (let i = 0; ; i++) m.set(i, "x" + i)`:  "scripts.memory",
		`let s = "x"; for (;;) s += s`:                                   "scripts.memory",
		`new ArrayBuffer(2 ** 30)`:                                       "scripts.memory",
		`"x".repeat(2 ** 29)`:                                            "scripts.memory",
		`/(a|b)*c/.test("a".repeat(1e6))`:                                "scripts.memory",
		`const f = async () => { await null; await f() }; await f()`:     "scripts.memory",
		`const s = "x".repeat(45e4); for (;;) tools.call("echo", {s})`:   "scripts.memory",

		`for (;;) await tools.call("echo")`:                  "scripts.maxCalls",
		`for (;;) try { await tools.call("fail") } catch {}`: "scripts.maxCalls",
		`for (;;) tools.search("x")`:                         "scripts.maxCalls",
		`return "x".repeat(6e5)`:                             "maxMessageSize",
	} {
		s, tools := newScript(code)
		s.Limits.Memory = 2 << 20
		if limit == "scripts.timeout" {
			s.Limits.Timeout = 100 * time.Millisecond
		}
		assert.ErrorContains(t, s.Run(t.Context()).Err, limit, code)
		assert.LessOrEqual(t, len(tools.calls), s.Limits.MaxCalls, code)
	}
}

func TestTheLogOutlastsTheScriptAndIsBounded(t *testing.T) {
	result := runCode(t, `console.log("a", 1, {b: 2n}, undefined); console.error(Error("c"))
		await new Promise(() => {})`)
	assert.Equal(t, "a 1 {\"b\":2} undefined\nError: c\n", result.Log)

	result = runCode(t, `for (let i = 0; i < 30; i++) console.log("é".repeat(5e4)); return 1`)
	require.NoError(t, result.Err)
	assert.InDelta(t, maxLog, len(result.Log), 100)
	assert.Contains(t, result.Log, "The log is full")
}

func TestCallsThatAreLeftOpenHaveATrueOutcome(t *testing.T) {
	s, tools := newScript(`tools.call("hold"); await tools.call("echo"); tools.call("echo"); return 1`)
	result := s.Run(t.Context())
	require.NoError(t, result.Err)
	assert.Equal(t, []Call{{"hold", call.Unknown, true}, {"echo", call.OK, false}, {"echo", call.NotDelivered, true}},
		result.Calls)
	assert.ElementsMatch(t, []string{"hold", "echo"}, tools.calls)
}

func TestCancellingEndsTheScriptAndItsCalls(t *testing.T) {
	s, tools := newScript(`tools.call("hold"); await tools.call("echo"); for (;;) {}`)
	ctx, cancel := context.WithCancelCause(t.Context())
	cause := errors.New("enough")
	go func() {
		<-tools.held
		cancel(cause)
	}()
	result := s.Run(ctx)
	require.ErrorIs(t, result.Err, cause)
	assert.Equal(t, Call{"hold", call.Unknown, true}, result.Calls[0])
}

func TestAQuestionDoesNotStopTheClockOfAScriptThatComputes(t *testing.T) {
	s, tools := newScript(`for (;;) {}`)
	s.Limits.Timeout = 100 * time.Millisecond
	done := tools.people.Begin()
	defer done()
	assert.ErrorIs(t, s.Run(t.Context()).Err, errTimeout)
}

func TestAScriptCannotConfuseItsHost(t *testing.T) {
	for _, forged := range []string{`5`, `{kind: "other"}`, `undefined`} {
		code := `Object.prototype.toJSON = function () { return this.kind ? ` + forged + ` : this }; return 1`
		assert.Error(t, runCode(t, code).Err, forged)
	}
	result := runCode(t, `throw Object.assign(Error("x".repeat(1e5)), {stack: "<eval>:99"})`)
	thrown, ok := errors.AsType[*Thrown](result.Err)
	require.True(t, ok)
	assert.Equal(t, 1, thrown.Line)
	assert.Less(t, len(thrown.Text), maxError+10)
}
