package demo

import (
	"cmp"
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"fmt"
	"hash"
	"maps"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/mark3labs/mcp-go/mcp"
)

const defaultAlgorithm = "sha256"

var algorithms = map[string]func() hash.Hash{
	"md5": md5.New, "sha1": sha1.New, "sha256": sha256.New, "sha512": sha512.New,
}

func textTools() []tool {
	text := mcp.WithString("text", mcp.Required(), mcp.Description("The text, taken exactly as given."))
	return []tool{{
		definition: mcp.NewTool("count", readOnly, text,
			mcp.WithDescription("Count the lines, words, characters and bytes of a text.")),
		run: withArguments(count),
	}, {
		definition: mcp.NewTool("hash", readOnly, text,
			mcp.WithDescription("Hash a text and give the digest in hexadecimal."),
			mcp.WithString("algorithm",
				mcp.Enum(slices.Sorted(maps.Keys(algorithms))...), mcp.DefaultString(defaultAlgorithm))),
		run: withArguments(digest),
	}, {
		definition: mcp.NewTool("crash",
			mcp.WithDescription("Make this server exit in the middle of a call, "+
				"to show how patchbay reports that and recovers.")),
		run: withArguments(crash),
	}}
}

type countArgs struct{ Text string }

func count(args countArgs) (string, error) {
	lines := len(slices.Collect(strings.Lines(args.Text)))
	return fmt.Sprintf("lines: %d\nwords: %d\ncharacters: %d\nbytes: %d",
		lines, len(strings.Fields(args.Text)), utf8.RuneCountInString(args.Text), len(args.Text)), nil
}

type digestArgs struct{ Text, Algorithm string }

func digest(args digestArgs) (string, error) {
	newHash, ok := algorithms[cmp.Or(args.Algorithm, defaultAlgorithm)]
	if !ok {
		return "", fmt.Errorf("unknown algorithm %q", args.Algorithm)
	}
	h := newHash()
	h.Write([]byte(args.Text))
	return fmt.Sprintf("%x", h.Sum(nil)), nil
}

func crash(struct{}) (string, error) {
	fmt.Fprintln(os.Stderr, "fatal: crashing on purpose, as the crash tool was called")
	os.Exit(1)
	return "", nil
}
