package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"patchbay/internal/await"
	"patchbay/internal/observe/redact"
	"patchbay/internal/observe/status"
	"patchbay/internal/wire"
)

// terminalWidth returns 0 when w is no terminal.
func terminalWidth(w io.Writer) int {
	file, ok := w.(*os.File)
	if !ok {
		return 0
	}
	width, _, _ := term.GetSize(int(file.Fd()))
	return width
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// progress is one line on a terminal that is redrawn. It prints nothing to a pipe or a file.
type progress struct {
	w     io.Writer
	width int
}

func newProgress(w io.Writer) progress { return progress{w, terminalWidth(w)} }

func (p progress) show(servers []status.Instance) {
	var waiting []string
	for _, s := range servers {
		if s.FirstStart {
			waiting = append(waiting, s.Name)
		}
	}
	done := len(servers) - len(waiting)
	p.draw(fmt.Sprintf("%d of %d servers done; waiting for %s", done, len(servers), strings.Join(waiting, ", ")))
}

func (p progress) clear() { p.draw("") }

func (p progress) draw(line string) {
	if p.width > 0 {
		// Spaces erase the last line, since an old Windows console would print an escape sequence as text.
		fmt.Fprint(p.w, "\r", strings.Repeat(" ", p.width-1), "\r", truncate(redact.OneLine(line), p.width-1))
	}
}

// truncate cuts a line to width characters. A width of 0 is no limit.
func truncate(line string, width int) string {
	if runes := []rune(line); len(runes) > width && width > 0 {
		return string(runes[:width-1]) + "…"
	}
	return line
}

// printTable writes aligned rows, cut to the terminal's width.
func printTable(w io.Writer, rows [][]string) {
	var aligned strings.Builder
	table := tabwriter.NewWriter(&aligned, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for _, cell := range row {
			fmt.Fprint(table, redact.OneLine(cell), "\t")
		}
		fmt.Fprintln(table)
	}
	_ = table.Flush() // A write to memory cannot fail.
	width := terminalWidth(w)
	for line := range strings.Lines(aligned.String()) {
		fmt.Fprintln(w, truncate(strings.TrimRight(line, " \n"), width))
	}
}

func indent(text string) string {
	return "  " + strings.ReplaceAll(redact.Printable(text), "\n", "\n  ")
}

// agrees asks a question on the terminal. The answer is no unless its first word is y or yes.
func agrees(cmd *cobra.Command, question string) bool {
	fmt.Fprint(cmd.ErrOrStderr(), question, " [y/N] ")
	// The input may end without a line feed, and what came before that still counts.
	line, _ := await.Result(cmd.Context(), func() ([]byte, error) { return readLine(cmd.InOrStdin()) })
	words := strings.Fields(strings.ToLower(string(line)))
	return len(words) > 0 && (words[0] == "y" || words[0] == "yes")
}

// readLine reads byte by byte, so that it takes nothing of the next answer.
func readLine(r io.Reader) (line []byte, err error) {
	var next [1]byte
	for {
		if _, err := io.ReadFull(r, next[:]); err != nil || next[0] == '\n' {
			return line, err
		}
		line = append(line, next[0])
	}
}

// brief makes text from the registry one line, too short to push anything else off the screen.
func brief(text string) string { return truncate(redact.OneLine(text), 200) }

// printJSON spells out the characters that a terminal would obey, which changes no value.
func printJSON(w io.Writer, v wire.Value) error {
	var indented bytes.Buffer
	if err := json.Indent(&indented, v, "", "  "); err != nil {
		return err
	}
	_, err := fmt.Fprintln(w, redact.Escape(indented.String(), redact.Invisible))
	return err
}

// say prints a line on stdout.
func say(cmd *cobra.Command, format string, args ...any) {
	fmt.Fprintln(cmd.OutOrStdout(), redact.Printable(fmt.Sprintf(format, args...)))
}

// warnf prints a warning on stderr.
func warnf(cmd *cobra.Command, format string, args ...any) {
	fmt.Fprintln(cmd.ErrOrStderr(), "warning:", redact.Printable(fmt.Sprintf(format, args...)))
}
