package redact

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func newRedactor(secrets ...string) *Redactor {
	var r Redactor
	r.Add(secrets...)
	return &r
}

func TestHideSecrets(t *testing.T) {
	r := newRedactor("hunter2", "short", "", "abcdef12", "ef123456", `p@ss "w/d"<é>`,
		"-----BEGIN\r\n  MIIEvQIBADAN\r\nend\r\n")
	for text, want := range map[string]string{
		"key hunter2, again hunter2":  "key [redacted], again [redacted]",
		"a short word at the end":     "a short word at the end",
		"overlap abcdef123456.":       "overlap [redacted].",
		`p@ss "w/d"<é>`:               "[redacted]",
		`"p@ss \"w/d\"<é>"`:           `"[redacted]"`,
		`"p@ss \"w/d\"\u003cé\u003e"`: `"[redacted]"`,
		`"p@ss \"w/d\"<\u00e9>"`:      `"[redacted]"`,
		`"p@ss \"w\/d\"<\u00e9>"`:     `"[redacted]"`,
		`"p@ss \\\"w/d\\\"<é>"`:       `"[redacted]"`,
		"bad line MIIEvQIBADAN":       "bad line [redacted]",
		`C:\hunter2\file`:             `C:\[redacted]\file`,

		"q=p%40ss+%22w%2Fd%22%3C%C3%A9%3E":   "q=[redacted]",
		"q=p%40ss%20%22w%2Fd%22%3C%C3%A9%3E": "q=[redacted]",
		"/p@ss%20%22w%2Fd%22%3C%C3%A9%3E":    "/[redacted]",
	} {
		assert.Equal(t, want, r.Hide(text))
	}
}

func TestHideURLCredentials(t *testing.T) {
	var r Redactor
	for text, want := range map[string]string{
		"dial postgres://me:pw@db/x failed":       "dial postgres://[redacted]@db/x failed",
		"https://tok@host/@scope":                 "https://[redacted]@host/@scope",
		"redis://:p@ss@host":                      "redis://[redacted]@host",
		"mysql://me:a/b#c@host/db":                "mysql://[redacted]@host/db",
		"a://u:1@h,b://v:2@i":                     "a://[redacted]@h,b://[redacted]@i",
		"http://h/?page=2&API_KEY=abc&sig=d#top":  "http://h/?page=2&API_KEY=[redacted]&sig=[redacted]#top",
		`{"u":"http://h/?a=1\u0026token=x\n"}`:    `{"u":"http://h/?a=1\u0026token=[redacted]\n"}`,
		`Get "http://h/#access_token=x": refused`: `Get "http://h/#access_token=[redacted]": refused`,
	} {
		assert.Equal(t, want, r.Hide(text))
		assert.Equal(t, want, r.Hide(want), "hiding twice")
	}
	for _, text := range []string{
		"http://localhost:4873/@scope/name",
		"http://[::1]:80/@scope",
		"https://host/search?keyword=go&author=me@host",
		"see http://host or write to me@host",
		"file:///C:/node_modules/@scope/index.js",
	} {
		assert.Equal(t, text, r.Hide(text))
	}
}

func TestHideKeepsJSONValid(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	pieces := []string{`\`, `"`, "n", "u", "00", "1b", "\n", "\x1b", "&", "é", "://", "@", ":", "?key="}
	random := func(count int) string {
		var text strings.Builder
		for range count {
			text.WriteString(pieces[rng.IntN(len(pieces))])
		}
		return text.String()
	}
	for range 3000 {
		secret := "n" + random(6) + "u"
		encoded, err := json.Marshal(random(8) + secret + random(8))
		require.NoError(t, err)
		// A stretch of the encoded text begins and ends anywhere within escapes.
		start := 1 + rng.IntN(len(encoded)-8)
		stretch := strings.ToValidUTF8(string(encoded[start:start+6]), "")

		hidden := newRedactor(secret, strings.Trim(stretch, `"`)).Hide(string(encoded))
		var decoded string
		require.NoError(t, json.Unmarshal([]byte(hidden), &decoded),
			"%q and %q in %s gave %s", secret, stretch, encoded, hidden)
		require.NotContains(t, decoded, secret)
	}
}

func TestPrintable(t *testing.T) {
	for text, want := range map[string]string{
		"\x1b[31mred\x1b[0m\tüñí 世界\r\n":             "red\tüñí 世界\n",
		"\x1b]0;title\alink \x1b]8;;http://h\x1b\\x": "link x",
		"a\x00\b\x7f\u009b\u202eb":                   "ab",
		"bad \xe4\x1b[2Jbyte":                        "bad \ufffdbyte",
		"open \x1b]0;never ended\nnext":              "open \nnext",
	} {
		assert.Equal(t, want, Printable(text))
	}
}

func TestCleanSeesThroughColour(t *testing.T) {
	assert.Equal(t, "key [redacted]", newRedactor("hunter2").Clean("key hun\x1b[1mter2\x1b[0m"))
}

func TestCleanCutShowsNoPartOfASecret(t *testing.T) {
	r := newRedactor("XYZ-ÜÖ-XYZ-Q")
	for _, text := range []string{
		"key XYZ-\x1b[1mÜÖ-XYZ-Q end", "at db://XYZ:Q/Ü@host end", "at db://host?key=QÜQ end",
	} {
		for end := range len(text) {
			assert.NotRegexp(t, "[XYZQÜÖ]", r.CleanCut(text[:end]))
		}
		assert.Equal(t, r.Clean(text), r.CleanCut(text))
	}
}

func TestConcurrentUse(t *testing.T) {
	var r Redactor
	var all sync.WaitGroup
	for n := range 8 {
		all.Go(func() {
			secret := fmt.Sprint("secret-", n)
			r.Add(secret)
			assert.Equal(t, "[redacted]", r.Hide(secret))
		})
	}
	all.Wait()
}
