package logs

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"patchbay/internal/observe/redact"
	"patchbay/internal/state"
	"patchbay/internal/state/disktest"
)

const (
	testConfig = "config.yaml"
	testServer = "../../a:*"
)

// A savedTail is a Tail whose Store writes only when a test says so.
type savedTail struct {
	*file
	stateDir string
	store    *Store
}

func newSavedTail(stateDir string) savedTail {
	store := NewStore(stateDir, testConfig, hclog.NewNullLogger())
	return savedTail{store.fileFor(testServer, NewTail(new(redact.Redactor), nil)), stateDir, store}
}

func (s savedTail) print(line string) {
	s.tail.Add(line)
	s.store.update(s.file)
}

func savedLines(t *testing.T, stateDir string) (lines []string) {
	t.Helper()
	all, err := ReadSaved(stateDir, testConfig, testServer)
	require.NoError(t, err)
	for _, saved := range all {
		lines = append(lines, saved.Lines...)
	}
	return lines
}

func TestLinesAreSavedAsTheyComeAndAtTheEnd(t *testing.T) {
	dir := t.TempDir()
	synctest.Test(t, func(t *testing.T) {
		redactor, ended := new(redact.Redactor), make(chan struct{})
		store, tail := NewStore(dir, testConfig, hclog.NewNullLogger()), NewTail(redactor, nil)
		store.Save(testServer, tail, ended)
		redactor.Replace("login", "a-token-of-a-login")
		tail.Add("using a-token-of-a-login")
		tail.Add(strings.Repeat("x", maxLineBytes-10) + "a-token-of-a-login")
		synctest.Wait()
		want := []string{"using [redacted]", strings.Repeat("x", maxLineBytes-10) + cutMark}
		assert.Equal(t, want, savedLines(t, dir))

		for i := range 2 * saveBurst {
			tail.Add(fmt.Sprint(i))
			synctest.Wait()
		}
		assert.Less(t, len(savedLines(t, dir)), 2*saveBurst, "a busy server's lines are gathered")
		close(ended)
		store.Close()
		assert.Len(t, savedLines(t, dir), 2+2*saveBurst)
	})
}

func TestAFileIsBoundedAndKeepsTheNewestLines(t *testing.T) {
	s := newSavedTail(t.TempDir())
	for i := range 100 {
		line := fmt.Sprint(i, strings.Repeat("x", 4000))
		s.print(line)
		info, err := os.Stat(s.path)
		require.NoError(t, err)
		require.LessOrEqual(t, info.Size(), int64(maxFileBytes))
		lines := savedLines(t, s.stateDir)
		require.Equal(t, line, lines[len(lines)-1])
	}
	assert.Equal(t, filepath.Join(s.stateDir, "logs"), filepath.Dir(filepath.Dir(s.path)))
}

func TestAFileThatIsCutOrRemovedComesBackWhole(t *testing.T) {
	s := newSavedTail(t.TempDir())
	s.print("one")
	s.print("two")
	require.NoError(t, os.Truncate(s.path, int64(s.size-2)))
	assert.Equal(t, []string{"one"}, savedLines(t, s.stateDir))
	s.print("three")
	assert.Equal(t, []string{"one", "two", "three"}, savedLines(t, s.stateDir))
	require.NoError(t, os.RemoveAll(filepath.Join(s.stateDir, "logs")))
	s.print("four")
	assert.Equal(t, []string{"one", "two", "three", "four"}, savedLines(t, s.stateDir))
}

func TestAFileOfAnotherFormatIsNamedAndLeftOut(t *testing.T) {
	good := newSavedTail(t.TempDir())
	good.print("one")
	other := newSavedTail(good.stateDir)
	require.NoError(t, state.Write(other.path, []byte("{\"format\":2}\ntwo\n")))
	all, err := ReadSaved(good.stateDir, testConfig, testServer)
	assert.ErrorContains(t, err, other.path)
	require.Len(t, all, 1)
	assert.Equal(t, good.tail.ID(), all[0].ID)
}

func TestOldLogsArePruned(t *testing.T) {
	dir := t.TempDir()
	age := func(path string, by time.Duration) {
		require.NoError(t, os.Chtimes(path, time.Time{}, time.Now().Add(-by)))
	}
	name := filePrefix("other") + "id" + fileSuffix
	stale, huge := filepath.Join(dir, "logs", "gone", name), filepath.Join(dir, "logs", "busy", name)
	foreign := filepath.Join(dir, "logs", "busy", "notes.log")
	require.NoError(t, state.Write(foreign, nil))
	age(foreign, maxAge+time.Hour)
	require.NoError(t, state.Apply(state.PrivateFile(stale, nil), state.PrivateFile(huge, nil)))
	require.NoError(t, os.Truncate(huge, maxTotalBytes))
	age(stale, maxAge+time.Hour)
	age(filepath.Dir(stale), maxAge+time.Hour)
	age(huge, 24*time.Hour)

	for i := range 10 {
		s := newSavedTail(dir)
		s.print(fmt.Sprint(i))
		age(s.path, time.Duration(10-i)*time.Hour)
	}
	assert.Equal(t, strings.Fields("2 3 4 5 6 7 8 9"), savedLines(t, dir))
	assert.NoDirExists(t, filepath.Dir(stale))
	assert.NoFileExists(t, huge)
	assert.FileExists(t, foreign)
}

func TestAFullDiskCostsNoSavedLine(t *testing.T) {
	disktest.Run(t, func(disk *disktest.Disk) {
		s, long := newSavedTail(disk.Dir), strings.Repeat("x", maxLineBytes)
		s.print("one")
		disk.Fill()
		s.print(long)
		newSavedTail(disk.Dir).print("never saved")
		assert.Equal(t, []string{"one"}, savedLines(t, disk.Dir))
		assert.Len(t, listFiles(s.store.dir, ""), 1)
		disk.Free()
		s.print("three")
		assert.Equal(t, []string{"one", long, "three"}, savedLines(t, disk.Dir))
	})
}

func TestANoteIsNotRepeatedOrPassedOn(t *testing.T) {
	tail := NewTail(new(redact.Redactor), func(line string) { t.Errorf("passed on %q", line) })
	tail.Note("failed")
	tail.Note("failed")
	assert.Equal(t, []string{"[patchbay] failed"}, tail.Lines())
}
