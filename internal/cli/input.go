package cli

import (
	"io"
	"os"
	"runtime"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"patchbay/internal/await"
	"patchbay/internal/wire"
)

// stdinPath stands for stdin, in place of the arguments or of a file's path.
const stdinPath = "-"

// A callInput is all that was given for a call's arguments, read but not yet typed.
type callInput struct {
	words []string // the first may be a JSON object
	files []fileValue
}

type fileValue struct{ key, path, text string }

// readInput reads stdin and the files, before any server is started for a call that could not be made.
func readInput(cmd *cobra.Command, words, files []string, limit int) (callInput, error) {
	reader := inputReader{cmd: cmd, limit: limit}
	input := callInput{words: words}
	if i := slices.Index(words, stdinPath); i >= 0 {
		text, err := reader.read(stdinPath)
		if err != nil {
			return input, err
		}
		object := trimJSON(text)
		if !wire.Value(object).IsObject() {
			return input, usagef("stdin must hold one JSON object; to send its text as one value, use --file key=-")
		}
		input.words = slices.Concat([]string{object}, words[:i], words[i+1:])
	}
	for _, pair := range files {
		key, path, _ := strings.Cut(pair, "=")
		if key == "" || path == "" {
			return input, usagef("--file wants key=PATH, and %q is not that", pair)
		}
		text, err := reader.read(path)
		if err != nil {
			return input, err
		}
		input.files = append(input.files, fileValue{key, path, text})
	}
	if reader.usedStdin {
		cmd.SetIn(new(terminalInput))
	}
	return input, nil
}

// trimJSON removes what an editor puts around a JSON value: a byte order mark and white space.
func trimJSON(text string) string { return strings.TrimSpace(strings.TrimPrefix(text, "\ufeff")) }

type inputReader struct {
	cmd       *cobra.Command
	limit     int
	usedStdin bool
}

// read returns the text of a file or of stdin, byte for byte.
func (r *inputReader) read(path string) (string, error) {
	label := path
	if path == stdinPath {
		if r.usedStdin {
			return "", usagef("stdin can be read only once")
		}
		label, r.usedStdin = "stdin", true
	}
	// A pipe or a terminal can block, and Ctrl-C must still end the command.
	ctx := r.cmd.Context()
	data, err := await.Result(ctx, func() ([]byte, error) { return r.readBytes(path) })
	switch {
	case ctx.Err() != nil:
		return "", errInterrupted
	case err != nil:
		return "", usageError{err}
	case len(data) > r.limit:
		return "", usagef("%s is larger than maxMessageSize, which is %d bytes", label, r.limit)
	case !utf8.Valid(data):
		return "", usagef("%s is not UTF-8 text, which is all that JSON can carry; "+
			"convert it, or encode it as the tool expects: base64 < FILE | patchbay call TOOL --file key=-", label)
	}
	return string(data), nil
}

func (r *inputReader) readBytes(path string) ([]byte, error) {
	source := r.cmd.InOrStdin()
	if path != stdinPath {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		source = file
	}
	return io.ReadAll(io.LimitReader(source, int64(r.limit)+1))
}

// A terminalInput reads the answers to questions from the terminal itself, when stdin has carried the arguments.
// Without a terminal the read fails, which counts as a refusal.
type terminalInput struct{ file *os.File }

func (t *terminalInput) Read(p []byte) (n int, err error) {
	if t.file == nil {
		path := "/dev/tty"
		if runtime.GOOS == "windows" {
			path = "CONIN$"
		}
		if t.file, err = os.Open(path); err != nil {
			return 0, err
		}
	}
	return t.file.Read(p)
}
