package spill

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/hashicorp/go-hclog"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"patchbay/internal/call"
	"patchbay/internal/identity"
	"patchbay/internal/state/disktest"
	"patchbay/internal/wire"
)

var (
	caller = &call.Caller{Identity: identity.Identity{Name: "ada"}}
	large  = call.Text(strings.Repeat("aé語😀", 200)).Result
)

func newStore(t *testing.T) *Store { return NewStore(t.TempDir(), hclog.NewNullLogger()) }

func TestPagesEndBetweenCharactersAndAddUp(t *testing.T) {
	s := newStore(t)
	handle := s.Bound(caller, nil, large, 100).Meta().Get("patchbay/saved").Get("handle").Text()
	for _, length := range []int64{1, 2, 3, 7, 1 << 20} {
		var whole string
		for offset := int64(0); offset < int64(large.Size()); {
			page, err := s.Read(caller, handle, offset, length)
			require.NoError(t, err)
			require.True(t, page.Text != "" && utf8.ValidString(page.Text), "%q", page.Text)
			whole, offset = whole+page.Text, page.End
		}
		assert.Equal(t, string(large.Value()), whole)
	}

	inside := int64(strings.Index(string(large.Value()), "😀") + 1)
	page, err := s.Read(caller, handle, inside, 4)
	require.NoError(t, err)
	assert.Equal(t, Page{"a", inside + 3, inside + 4, int64(large.Size())}, page)
	_, err = s.Read(caller, handle, page.Size+1, 1)
	assert.ErrorContains(t, err, "has only")
	_, err = s.Read(&call.Caller{Identity: identity.Identity{Name: "bob"}}, handle, 0, 1)
	assert.ErrorIs(t, err, ErrUnknown)
}

func TestTheStandInKeepsWhatIsSmall(t *testing.T) {
	s := newStore(t)
	typed := &call.Item{Definition: wire.Value(`{"outputSchema":{}}`).Object()}
	structured := large.With("structuredContent", wire.Value(`{"n":1}`)).With("_meta", wire.Value(`{"k":1}`))
	standIn := s.Bound(caller, typed, structured, 1000)
	assert.Equal(t, `{"n":1}`, string(standIn.Get("structuredContent")))
	assert.Equal(t, `1`, string(standIn.Meta().Get("k")))
	assert.Nil(t, standIn.Get("isError"))

	assert.True(t, s.Bound(caller, nil, large.With("isError", wire.True), 10).Get("isError").IsTrue())
	complete := large.With("resultType", wire.String("complete"))
	assert.Equal(t, `"complete"`, string(s.Bound(caller, nil, complete, 10).Get("resultType")))

	wide := large
	for i := range 1000 {
		wide = wide.With(strconv.Itoa(i), wire.String("a small member"))
	}
	assert.Less(t, s.Bound(caller, nil, wide, 4000).Size(), 4000)
}

func TestWhatIsNotSavedPassesWhole(t *testing.T) {
	s := newStore(t)
	assert.Equal(t, large, s.Bound(caller, nil, large, large.Size()))
	question := large.With("resultType", wire.String("input_required"))
	assert.Equal(t, question, s.Bound(caller, nil, question, 100))
	s.dir = filepath.Join(s.dir, "file")
	require.NoError(t, os.WriteFile(s.dir, nil, 0o600))
	assert.Equal(t, large, s.Bound(caller, nil, large, 100))
}

func TestPruneRemovesTheOldAndThenTheOldest(t *testing.T) {
	s := newStore(t)
	for name, age := range map[string]time.Duration{
		"a": time.Hour, "b": 2 * time.Hour, "c": 23 * time.Hour, "d": 25 * time.Hour,
	} {
		require.NoError(t, os.WriteFile(s.path(name), make([]byte, 100), 0o600))
		require.NoError(t, os.Chtimes(s.path(name), time.Time{}, time.Now().Add(-age)))
	}
	left := func() []string {
		paths, err := filepath.Glob(s.path("*"))
		require.NoError(t, err)
		return paths
	}
	s.Prune(0)
	assert.Equal(t, []string{s.path("a"), s.path("b"), s.path("c")}, left())
	s.Prune(1<<30 - 200)
	assert.Equal(t, []string{s.path("a"), s.path("b")}, left())
}

func TestAResultThatDoesNotFitOnTheDiskPassesWholeAndLeavesNoFile(t *testing.T) {
	disktest.Run(t, func(disk *disktest.Disk) {
		s := NewStore(filepath.Join(disk.Dir, "results"), hclog.NewNullLogger())
		result := call.Text(strings.Repeat("x", 3*disktest.Page)).Result
		disk.Leave(1)
		assert.Equal(t, result, s.Bound(caller, nil, result, 100))
		assert.Empty(t, disktest.Tree(t, disk.Dir))
	})
}
