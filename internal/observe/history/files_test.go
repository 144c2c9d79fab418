package history

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"patchbay/internal/call"
	"patchbay/internal/config"
	"patchbay/internal/state"
	"patchbay/internal/state/disktest"
	"patchbay/internal/wire"
)

// sample returns the records of one process, each with a result of some size.
func sample(run string, count, size int) (records []Record) {
	now := time.Now().UTC().Truncate(time.Microsecond)
	for i := range count {
		records = append(records, Record{
			ID: fmt.Sprintf("%s-%d", run, i+1), Time: now.Add(time.Duration(i) * time.Microsecond),
			Outcome: call.OK, Result: wire.String(strings.Repeat("x", size)),
		})
	}
	return records
}

func mustAppend(t *testing.T, f *Files, records []Record) {
	saved, err := f.Append(records)
	require.NoError(t, err)
	require.Len(t, records, saved)
}

func saved(f *Files) []Record { return f.Select(Query{}, time.Time{}) }

func TestTheFilesAreBoundedByCountBytesAndAge(t *testing.T) {
	f := FilesOf(t.TempDir(), "config.yaml")
	records := sample("aaaaaa", (maxFiles+2)*maxFileCalls, 1)
	mustAppend(t, f, records)
	f.Prune()
	assert.Equal(t, records[2*maxFileCalls:], saved(f))
	assert.Equal(t, newest(records, 3), f.Select(Query{Limit: 3}, time.Time{}))

	mustAppend(t, f, sample("bbbbbb", 40, maxPayload))
	long := time.Now().Add(-maxDiskAge - time.Hour)
	for _, file := range f.list() {
		assert.Less(t, file.Size(), int64(maxFileBytes+2*maxPayload))
		require.NoError(t, os.Chtimes(f.path(file.Name()), long, long))
	}
	f.Prune()
	assert.Empty(t, f.list())
}

func TestProcessesShareTheFiles(t *testing.T) {
	dir := t.TempDir()
	var writers errgroup.Group
	for _, run := range []string{"aaaaaa", "bbbbbb", "cccccc"} {
		writers.Go(func() (err error) {
			f, records := FilesOf(dir, "config.yaml"), sample(run, 200, 500)
			for i := 0; i < len(records) && err == nil; i += 10 {
				_, err = f.Append(records[i : i+10])
			}
			return err
		})
	}
	require.NoError(t, writers.Wait())
	f := FilesOf(dir, "config.yaml")
	assert.Len(t, saved(f), 600)
	assert.Empty(t, f.Damage())
	assert.Empty(t, saved(FilesOf(dir, "another.yaml")))
}

func TestDamageCostsOnlyItsLinesAndIsReported(t *testing.T) {
	for name, tt := range map[string]struct {
		change  func([]byte) []byte
		left    int
		problem string
	}{
		"cut short":  {func(b []byte) []byte { return b[:len(b)-9] }, 2, "is damaged"},
		"zeros":      {func(b []byte) []byte { return append(make([]byte, 20), b[20:]...) }, 2, "is damaged"},
		"not a call": {func(b []byte) []byte { return append(b, "{}\n"...) }, 3, "is damaged"},
		"newer": {func(b []byte) []byte {
			return bytes.Replace(b, []byte(`"version":1`), []byte(`"version":2`), 1)
		}, 2, "newer patchbay"},
		"saved by an editor": {func(b []byte) []byte {
			return append([]byte("\uFEFF"), bytes.ReplaceAll(b, []byte("\n"), []byte("\r\n"))...)
		}, 3, ""},
	} {
		t.Run(name, func(t *testing.T) {
			f := FilesOf(t.TempDir(), "config.yaml")
			mustAppend(t, f, sample("aaaaaa", 3, 1))
			assert.Empty(t, f.Damage())
			path := f.path(f.list()[0].Name())
			content, err := os.ReadFile(path)
			require.NoError(t, err)
			require.NoError(t, os.WriteFile(path, tt.change(content), 0o600))

			mustAppend(t, f, sample("bbbbbb", 1, 1))
			assert.Len(t, saved(f), tt.left+1)
			assert.Contains(t, f.Damage(), tt.problem)
			assert.Equal(t, tt.problem != "", strings.Contains(f.Damage(), path))
		})
	}
}

func TestAFullDiskLeavesTheCallsInMemoryAndIsReported(t *testing.T) {
	disktest.Run(t, func(disk *disktest.Disk) {
		s := newStore(t, config.HistoryDisk, disk.Dir)
		disk.Fill()
		s.Add(ended("echo"), saying("hello"), new(Trail))
		s.runUpkeep()
		assert.Contains(t, s.Problem(), "could not write 1 of its calls")
		assert.Len(t, all(s), 1)
	})
}

func TestTheFirstFormatOpensWhole(t *testing.T) {
	record, err := parseLine([]byte(`{"version":1,"id":"k3f9ab-17","time":"2026-12-29T08:00:00.000001Z",` +
		`"client":"agent","identity":"token:ada","method":"tools/call","server":"files","tool":"read",` +
		`"outcome":"error","durationMs":1.5,"cause":"no","arguments":{"n":9007199254740993},` +
		`"error":{"code":1,"message":"no"},` +
		`"cut":[{"field":"error","bytes":99,"keptBytes":25,"reason":"too_large"}]}`))
	require.NoError(t, err)
	assert.Equal(t, Record{
		ID: "k3f9ab-17", Time: time.Date(2026, 12, 29, 8, 0, 0, 1000, time.UTC), Client: "agent", Identity: "token:ada",
		Method: call.ToolsCall, Server: "files", Tool: "read", Outcome: call.Errored, DurationMs: 1.5, Cause: "no",
		Arguments: wire.Value(`{"n":9007199254740993}`), Error: wire.Value(`{"code":1,"message":"no"}`),
		Cut: []Cut{{"error", 99, 25, TooLarge}},
	}, record)
}

func FuzzLine(f *testing.F) {
	f.Add(string(wire.Encode(line{formatVersion, sample("aaaaaa", 1, 3)[0]})))
	f.Fuzz(func(t *testing.T, text string) {
		if record, err := parseLine([]byte(text)); err == nil {
			again, err := parseLine(wire.Encode(line{formatVersion, record}))
			require.NoError(t, err)
			require.Equal(t, string(wire.Encode(record)), string(wire.Encode(again)))
		}
	})
}

// FuzzFile holds that whatever lies in a file, the calls before it and those that are added after it are read.
func FuzzFile(f *testing.F) {
	whole := string(wire.Encode(line{formatVersion, sample("cccccc", 1, 3)[0]}))
	for _, seed := range []string{whole, whole[:40], "\r\n\x00\xff", `{"version":2}` + "\n", "\ufeff{}"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, damage string) {
		files := FilesOf(t.TempDir(), "config.yaml")
		before, after := sample("aaaaaa", 1, 3), sample("bbbbbb", 1, 3)
		_, err := files.Append(before)
		require.NoError(t, err)
		file, err := state.OpenAppend(files.path(files.list()[0].Name()))
		require.NoError(t, err)
		_, err = file.WriteString(damage)
		require.NoError(t, errors.Join(err, file.Close()))
		_, err = files.Append(after)
		require.NoError(t, err)

		var ids []string
		for _, file := range files.list() {
			records, _ := files.read(file)
			for _, record := range records {
				ids = append(ids, record.ID)
			}
		}
		require.Subset(t, ids, []string{before[0].ID, after[0].ID})
		for _, record := range files.Select(Query{}, time.Time{}) {
			_, err := wire.ParseValue(wire.Encode(record))
			require.NoError(t, err, "what history --json prints is JSON")
		}
	})
}

func TestAnOversizedFileIsReportedAndTheHistoryGoesOn(t *testing.T) {
	files := FilesOf(t.TempDir(), "config.yaml")
	_, err := files.Append(sample("aaaaaa", 1, 3))
	require.NoError(t, err)
	require.NoError(t, os.Truncate(files.path(files.list()[0].Name()), maxReadBytes+1))
	_, err = files.Append(sample("bbbbbb", 1, 3))
	require.NoError(t, err)
	assert.Contains(t, files.Damage(), "16 MiB")
	assert.Len(t, files.Select(Query{}, time.Time{}), 1)
}
