package cli

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"time"
	"unicode/utf8"

	"patchbay/internal/observe/history"
	"patchbay/internal/observe/redact"
	"patchbay/internal/observe/status"
	"patchbay/internal/wire"
)

// maxCell keeps one long name from pushing the other columns out of sight.
const maxCell = 40

// A callList prints calls in batches, as JSON Lines or as one table. A column widens when it must, and never narrows.
type callList struct {
	out    io.Writer
	asJSON bool
	widths []int
}

func (l *callList) print(records []history.Record) error {
	if l.asJSON {
		for _, record := range records {
			if err := printCall(l.out, record, true); err != nil {
				return err
			}
		}
		return nil
	}
	var rows [][]string
	if l.widths == nil {
		rows = append(rows, []string{"ID", "TIME", "CLIENT", "SERVER", "TOOL", "OUTCOME", "TOOK", "CAUSE"})
		l.widths = make([]int, len(rows[0])-1)
	}
	for _, r := range records {
		rows = append(rows, []string{
			r.ID, clockTime(r.Time), cmp.Or(r.Identity, r.Client, "-"), cmp.Or(r.Server, "-"), cmp.Or(r.Name(), "-"),
			string(r.Outcome), status.Brief(r.Duration()), r.Cause,
		})
	}
	return l.printRows(rows)
}

func (l *callList) printRows(rows [][]string) error {
	for _, row := range rows {
		for i := range l.widths {
			row[i] = truncate(redact.OneLine(row[i]), maxCell)
			l.widths[i] = max(l.widths[i], utf8.RuneCountInString(row[i]))
		}
	}
	terminal := terminalWidth(l.out)
	for _, row := range rows {
		var line strings.Builder
		for i, width := range l.widths {
			fmt.Fprintf(&line, "%-*s  ", width, row[i])
		}
		line.WriteString(redact.OneLine(row[len(l.widths)]))
		if _, err := fmt.Fprintln(l.out, truncate(strings.TrimRight(line.String(), " "), terminal)); err != nil {
			return err
		}
	}
	return nil
}

// clockTime gives the date only if it is not today's.
func clockTime(t time.Time) string {
	t = t.Local()
	if t.Format(time.DateOnly) == time.Now().Format(time.DateOnly) {
		return t.Format(time.TimeOnly)
	}
	return t.Format("Jan _2 15:04:05")
}

// printCall shows one call whole.
func printCall(w io.Writer, r history.Record, asJSON bool) error {
	if asJSON {
		_, err := fmt.Fprintln(w, redact.Escape(string(wire.Encode(r)), redact.Invisible))
		return err
	}
	var text strings.Builder
	for _, fact := range [][2]string{
		{"ID", r.ID}, {"Ended", r.Time.Local().Format("2006-01-02 15:04:05.000 MST")},
		{"Took", status.Brief(r.Duration())}, {"Client", r.Client}, {"Identity", r.Identity}, {"Server", r.Server},
		{"Tool", r.Tool}, {"Prompt", r.Prompt}, {"Resource", r.Resource},
		{"Outcome", string(r.Outcome)}, {"Cause", r.Cause},
	} {
		if fact[1] != "" {
			fmt.Fprintf(&text, "%-9s %s\n", fact[0], redact.OneLine(fact[1]))
		}
	}
	writePayload(&text, "Arguments", r.Arguments, r.Cut)
	writePayload(&text, "Result", r.Result, r.Cut)
	writePayload(&text, "Error", r.Error, r.Cut)
	_, err := io.WriteString(w, text.String())
	return err
}

func writePayload(text *strings.Builder, title string, payload wire.Value, cuts []history.Cut) {
	var note string
	for _, cut := range cuts {
		if strings.EqualFold(cut.Field, title) {
			why := redact.OneLine(cut.Reason.Explain())
			note = fmt.Sprintf(" (cut after %d of %d bytes: %s)", cut.KeptBytes, cut.Bytes, why)
		}
	}
	if payload == nil && note == "" {
		return
	}
	fmt.Fprintf(text, "\n%s%s\n", title, note)
	var indented bytes.Buffer
	if json.Indent(&indented, payload, "", "  ") == nil {
		fmt.Fprintln(text, redact.Escape(indented.String(), redact.Invisible))
	}
}
