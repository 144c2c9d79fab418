package cli

import (
	"io"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
)

func TestProgressIsRedrawnWithoutEscapeSequences(t *testing.T) {
	var written strings.Builder
	// shown is the line on a console that knows no control character but the carriage return.
	shown := func() string {
		var line []rune
		for part := range strings.SplitSeq(written.String(), "\r") {
			text := []rune(part)
			line = append(text, line[min(len(text), len(line)):]...)
		}
		return strings.TrimRight(string(line), " ")
	}
	p := progress{&written, 12}
	p.draw("far too long a line")
	assert.Equal(t, "far too lo…", shown())
	p.draw("short")
	assert.Equal(t, "short", shown())
	p.clear()
	assert.Empty(t, shown())
}

func TestEachQuestionTakesOneWholeLine(t *testing.T) {
	cmd := new(cobra.Command)
	cmd.SetContext(t.Context())
	cmd.SetErr(io.Discard)
	cmd.SetIn(strings.NewReader("no, by no means\n\nyes please\n Y\r\nn\ny"))
	for i, want := range []bool{false, false, true, true, false, true, false} {
		assert.Equal(t, want, agrees(cmd, "Go ahead?"), "question %d", i+1)
	}
}
