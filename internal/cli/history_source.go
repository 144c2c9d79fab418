package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"patchbay/internal/config"
	"patchbay/internal/control"
	"patchbay/internal/observe/history"
	"patchbay/internal/observe/redact"
)

const (
	// followInterval is how often --follow looks. Asking again also finds the instances that have started since.
	followInterval = 100 * time.Millisecond
	// fileTimeGrain covers file systems that round the time of a change down.
	fileTimeGrain = 2 * time.Second
)

// A historySource is all the places where the calls of one config are.
type historySource struct {
	app          *app
	files        *history.Files
	secrets      *redact.Redactor // the config may have more now than when a file was written
	changedSince time.Time        // older files have been read before

	// These are about the last read.
	nothingRunning error
	remarks        []string
}

func (a *app) historyFiles() (*history.Files, error) {
	path, stateDir, err := a.locate()
	if err != nil {
		return nil, err
	}
	return history.FilesOf(stateDir, path), nil
}

func (a *app) newHistorySource(secrets *redact.Redactor) (*historySource, error) {
	files, err := a.historyFiles()
	return &historySource{app: a, files: files, secrets: secrets}, err
}

func (s *historySource) read(ctx context.Context, query history.Query) []history.Record {
	var collecting sync.Mutex
	var inMemory []history.Record
	s.remarks = nil
	s.nothingRunning = s.app.eachInstance(ctx, func(conn *control.Conn) error {
		_ = conn.SetDeadline(time.Now().Add(answerTimeout))
		records, err := conn.History(query)
		collecting.Lock()
		defer collecting.Unlock()
		inMemory = append(inMemory, records...)
		if errors.Is(err, os.ErrDeadlineExceeded) {
			s.remarks = append(s.remarks, errFrozen.Error())
		} else if err != nil {
			s.remarks = append(s.remarks, fmt.Sprintf("one instance gives no history, and may be older: %v", err))
		}
		return nil
	})
	onDisk := s.files.Select(query, s.changedSince)
	for i := range onDisk {
		onDisk[i] = onDisk[i].Masked(s.secrets)
	}
	// The disk goes first, since it may still have a payload that memory has dropped.
	return history.Merge(append(onDisk, inMemory...), query.Limit)
}

func (s *historySource) warn(cmd *cobra.Command) {
	for _, remark := range append(s.remarks, s.files.Damage()) {
		if remark != "" {
			warnf(cmd, "%s", remark)
		}
	}
}

func (s *historySource) whyEmpty(cfg *config.Config) string {
	switch {
	case cfg != nil && cfg.History == config.HistoryOff:
		return "No calls are kept, because the config has history: off."
	case s.nothingRunning != nil && (cfg == nil || cfg.History != config.HistoryDisk):
		return "There are no calls: " + redact.OneLine(s.nothingRunning.Error()) +
			". With history: disk, they outlive it."
	}
	return "There are no such calls."
}

// follow prints the calls that end after those of a first read, until ctx ends.
func (s *historySource) follow(
	ctx context.Context, query history.Query, began time.Time, first []history.Record,
	show func([]history.Record) error,
) error {
	query.Limit = 0
	query.Since = began
	query.After = history.Position{}
	ticker := time.NewTicker(followInterval)
	defer ticker.Stop()
	for records := first; ; {
		for i := range records {
			query.After.Pass(&records[i])
		}
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
		}
		s.changedSince = began.Add(-fileTimeGrain)
		began = time.Now()
		records = s.read(ctx, query)
		if err := show(records); err != nil {
			return err
		}
	}
}
