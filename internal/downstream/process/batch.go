package process

import (
	"fmt"
	"path/filepath"
	"strings"
	"unicode/utf16"

	"patchbay/internal/lazy"
)

// maxBatchLine is the longest command that cmd.exe accepts, in UTF-16 units.
const maxBatchLine = 8191

var (
	plainArgument = lazy.Regexp(`^[\w@+./:-]+$`)

	// Backslashes are special only where a quote follows them.
	backslashesBeforeQuote = lazy.Regexp(`(\\+)("|$)`)

	// A doubled quote keeps cmd.exe inside the quotation, where its operators are
	// plain text. Nothing escapes "%", so each is followed by an expansion to
	// nothing, which keeps it from pairing with the next one around a name.
	batchEscaper = strings.NewReplacer(`"`, `""`, `%`, `%%cd:~,%`)
)

func isBatch(program string) bool {
	ext := strings.ToLower(filepath.Ext(strings.TrimRight(program, ". "))) // Windows ignores these at the end
	return ext == ".cmd" || ext == ".bat"
}

// batchCommandLine returns the command line with which cmd.exe runs script so
// that a shim, such as npx.cmd, hands exactly args to its program.
func batchCommandLine(script string, args []string) (string, error) {
	words := []string{quoteForBatch(script)}
	for i, arg := range args {
		if strings.ContainsAny(arg, "\r\n\x00") {
			return "", fmt.Errorf("argument %d holds a line break or NUL, which cannot be passed to a batch file", i+1)
		}
		if !plainArgument().MatchString(arg) {
			arg = quoteForBatch(arg)
		}
		words = append(words, arg)
	}
	// No AutoRun commands, "%cd:~,%" understood, "!" left alone, outer quotes removed.
	line := `cmd.exe /d /e:on /v:off /s /c "` + strings.Join(words, " ") + `"`
	if length := len(utf16.Encode([]rune(line))); length > maxBatchLine {
		return "", fmt.Errorf("the command line has %d characters, and a batch file takes %d at most",
			length, maxBatchLine)
	}
	return line, nil
}

func quoteForBatch(word string) string {
	return `"` + batchEscaper.Replace(backslashesBeforeQuote().ReplaceAllString(word, "$1$1$2")) + `"`
}
