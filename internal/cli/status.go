package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"patchbay/internal/control"
	"patchbay/internal/observe/redact"
	"patchbay/internal/observe/status"
	"patchbay/internal/wire"
)

func (a *app) statusCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show the servers of every running instance of this config",
		Example: `  patchbay status
  patchbay status --json | jq '.[] | select(.state != "ready")'`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return a.status(cmd, asJSON) },
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a JSON array, with a row for each instance of a server")
	return cmd
}

func (a *app) status(cmd *cobra.Command, asJSON bool) error {
	var collecting sync.Mutex
	rows, remarks := []control.Row{}, []string{}
	err := a.eachInstance(cmd.Context(), func(conn *control.Conn) error {
		_ = conn.SetDeadline(time.Now().Add(answerTimeout))
		reply, err := conn.Ask(control.Request{Op: control.OpStatus})
		collecting.Lock()
		defer collecting.Unlock()
		rows = append(rows, reply.Rows...)
		if err != nil {
			remarks = append(remarks, "One instance does not answer.")
		} else if reply.ConfigError != "" {
			remarks = append(remarks, "The last edit of the config is not in effect.\n"+indent(reply.ConfigError))
		}
		return nil
	})
	if nothing, ok := errors.AsType[nothingRunningError](err); ok {
		remarks = append(remarks, "No patchbay is running with "+redact.OneLine(string(nothing))+".")
	} else if err != nil {
		return err
	}
	remarks = append(remarks, a.historyRemarks(rows)...)
	a.fillVersions(cmd.Context(), rows)
	slices.SortStableFunc(rows, func(a, b control.Row) int { return a.ProxyPID - b.ProxyPID })

	out := cmd.OutOrStdout()
	var printErr error
	if asJSON {
		printErr = printJSON(out, wire.Encode(rows))
		out = cmd.ErrOrStderr()
	} else if len(rows) > 0 {
		printStatus(out, rows)
	}
	for _, remark := range slices.Compact(slices.Sorted(slices.Values(remarks))) {
		fmt.Fprintln(out, remark)
	}
	return printErr
}

// historyRemarks looks at the files itself when there is no instance to report on them.
func (a *app) historyRemarks(rows []control.Row) (remarks []string) {
	var problems []string
	for _, row := range rows {
		problems = append(problems, row.HistoryProblem)
	}
	if files, err := a.historyFiles(); err == nil && len(rows) == 0 {
		problems = append(problems, files.Damage())
	}
	for _, problem := range problems {
		if problem != "" {
			remarks = append(remarks, redact.OneLine(problem)+".")
		}
	}
	return remarks
}

// fillVersions completes the rows of the first release, which tells its version only in a snapshot.
func (a *app) fillVersions(ctx context.Context, rows []control.Row) {
	if !slices.ContainsFunc(rows, func(row control.Row) bool { return row.Version == "" }) {
		return
	}
	byPID := map[int]string{}
	for _, snapshot := range a.snapshots(ctx) {
		byPID[snapshot.PID] = snapshot.Version
	}
	for i, row := range rows {
		rows[i].Version = cmp.Or(row.Version, byPID[row.ProxyPID], "unknown")
	}
}

func seconds(s float64) string {
	if s == 0 {
		return "-"
	}
	return status.Brief(time.Duration(s * float64(time.Second)))
}

func printStatus(out io.Writer, rows []control.Row) {
	table := [][]string{{
		"SERVER", "STATE", "PID", "TOOLS", "RESTARTS", "UPTIME", "CALLS", "ERRORS", "LATENCY",
		"PROXY", "VERSION", "SCOPE",
	}}
	var details []string
	for _, row := range rows {
		pid := "-"
		if row.PID != 0 {
			pid = strconv.Itoa(row.PID)
		}
		table = append(table, []string{
			row.Name, string(row.State), pid, strconv.Itoa(row.Tools), strconv.Itoa(row.Restarts),
			seconds(row.Uptime), strconv.Itoa(row.Calls), strconv.Itoa(row.Errors), seconds(row.Latency),
			strconv.Itoa(row.ProxyPID), row.Version, row.Scope + " " + row.Directory + row.Identity,
		})
		details = append(details, detailsOf(row)...)
	}
	printTable(out, table)
	for _, detail := range slices.Compact(slices.Sorted(slices.Values(details))) {
		fmt.Fprintf(out, "\n%s\n", detail)
	}
}

// detailsOf returns the paragraphs about a row that go below the table.
func detailsOf(row control.Row) (details []string) {
	if row.LastError != "" && row.State != status.Ready {
		advice, label := cmp.Or(row.Advice, "patchbay is trying again."), row.Name
		if row.Identity != "" {
			label += " of " + row.Identity
		}
		details = append(details, redact.OneLine(label)+":\n"+indent("It "+row.LastError+"\n"+advice))
	}
	if row.PinNote != "" {
		details = append(details, redact.OneLine(row.Name+" "+row.PinNote+"."))
	}
	if row.SandboxNote != "" {
		details = append(details, redact.OneLine(row.Name+" "+row.SandboxNote))
	}
	for _, w := range row.Waiting {
		details = append(details, describeWaiting(w))
	}
	if row.AuditLost > 0 {
		details = append(details, fmt.Sprintf("Process %d could not write %d of its audit lines; its log says why.",
			row.ProxyPID, row.AuditLost))
	}
	if row.ScopeReason != "" {
		details = append(details, redact.OneLine(row.Name+" "+row.ScopeReason+"."))
	}
	return details
}

func describeWaiting(w status.Waiting) string {
	from, left := "", ""
	if w.Client != "" {
		from = " from " + redact.OneLine(w.Client)
	}
	if !w.Deadline.IsZero() {
		left = " It has " + status.Brief(max(0, time.Until(w.Deadline)).Truncate(time.Second)) + " left."
	}
	return fmt.Sprintf("A call to %q of %s%s is waiting, with these arguments:\n%s\n"+
		"Run 'patchbay approve %s' or 'patchbay deny %[5]s'.%s",
		w.Tool, redact.OneLine(w.Server), from, indent(w.Arguments), redact.OneLine(w.ID), left)
}
