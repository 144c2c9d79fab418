package history

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"patchbay/internal/call"
	"patchbay/internal/config"
	"patchbay/internal/wire"
)

func newStore(t testing.TB, setting config.History, stateDir string) *Store {
	s := NewStore(FilesOf(stateDir, "config.yaml"), knowing())
	s.Configure(setting)
	t.Cleanup(s.Close)
	return s
}

func ended(tool string) *call.Event {
	return &call.Event{
		Kind: call.EventCall, Time: time.Now(), Method: call.ToolsCall, Server: "a", Name: tool, Outcome: call.OK,
	}
}

func saying(text string) Exchange {
	return Exchange{wire.Object{wire.Field("arguments", wire.Value(`{"n":1}`))}, call.Text(text)}
}

func all(s *Store) []Record { return slices.Collect(s.Select(Query{})) }

func textOf(r Record) string { return r.Result.Get("content").Elements()[0].Get("text").Text() }

func TestOnlyTheLatestCallsStay(t *testing.T) {
	s := newStore(t, config.HistoryMemory, "")
	for i := range 2*maxCalls + 7 {
		s.Add(ended(strconv.Itoa(i)), saying("hello"), new(Trail))
	}
	records := all(s)
	require.Len(t, records, maxCalls)
	for i, r := range records {
		require.Equal(t, strconv.Itoa(maxCalls+7+i), r.Tool)
		require.True(t, IsID(r.ID), r.ID)
		require.True(t, i == 0 || r.Time.After(records[i-1].Time))
	}
}

func TestLargePayloadsAreCutAndMakeWayButTheirCallsStay(t *testing.T) {
	for _, masked := range []bool{false, true} {
		s := newStore(t, config.HistoryMemory, "")
		large := saying(strings.Repeat("x", 1<<20))
		for range 40 {
			s.Add(ended("big"), large, new(Trail))
			if masked {
				s.runUpkeep()
			}
			require.LessOrEqual(t, s.bytes, maxBytes)
		}
		records, size := all(s), large.Reply.Result.Size()
		require.Len(t, records, 40)
		assert.Equal(t, []Cut{{"arguments", 7, 0, Displaced}, {"result", size, 0, Displaced}}, records[0].Cut)
		assert.Nil(t, records[0].Result)
		assert.Equal(t, []Cut{{"result", size, maxPayload, TooLarge}}, records[39].Cut)
		assert.True(t, strings.HasSuffix(textOf(records[39]), "xxx…"))

		s.Configure(config.HistoryOff)
		s.Add(ended("big"), large, new(Trail))
		assert.Empty(t, all(s))
		assert.Zero(t, s.bytes)
	}
}

func TestOldCallsGoWithoutAnyoneLooking(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newStore(t, config.HistoryMemory, "")
		s.Add(ended("old"), saying("hello"), new(Trail))
		time.Sleep(maxAge - time.Minute)
		assert.Len(t, all(s), 1)
		time.Sleep(ageCheck + time.Minute)
		s.mu.Lock()
		defer s.mu.Unlock()
		assert.Zero(t, s.bytes)
	})
}

func TestASecretStaysMaskedAfterItIsForgottenAndIsMaskedOnceItIsLearnt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newStore(t, config.HistoryMemory, "")
		s.redactor.Replace("login", "first-token")
		s.Add(ended("whoami"), saying("first-token then third-token"), new(Trail))
		s.redactor.Replace("login", "second-token")
		time.Sleep(2 * time.Hour)
		s.redactor.Replace("login", "third-token")
		require.False(t, s.redactor.HasKnown("first-token"))
		assert.Equal(t, "[redacted] then [redacted]", textOf(all(s)[0]))
	})
}

func TestALaterRoundReplacesTheEarlierInMemoryAndOnDisk(t *testing.T) {
	s, trail := newStore(t, config.HistoryDisk, t.TempDir()), new(Trail)
	round := ended("ask")
	round.Kind, round.Time = call.EventRound, round.Time.Add(-time.Second)
	s.Add(round, saying("which one?"), trail)
	s.runUpkeep()
	asked := all(s)[0]
	assert.Equal(t, InputRequired, asked.Outcome)

	s.Add(ended("ask"), saying("done"), trail)
	s.runUpkeep()
	for _, records := range [][]Record{all(s), s.files.Select(Query{}, time.Time{})} {
		require.Len(t, records, 1)
		assert.Equal(t, []string{asked.ID, "done"}, []string{records[0].ID, textOf(records[0])})
		assert.GreaterOrEqual(t, records[0].Duration(), time.Second)
	}
	assert.Empty(t, s.files.Select(Query{Outcome: InputRequired}, time.Time{}))
}

func TestOnlyCallsMadeWhileTheSettingIsDiskAreWritten(t *testing.T) {
	s := newStore(t, config.HistoryMemory, t.TempDir())
	for _, setting := range []config.History{config.HistoryMemory, config.HistoryDisk, config.HistoryUnset} {
		s.Configure(setting)
		s.Add(ended("with "+string(setting)), saying("hello"), new(Trail))
	}
	s.Close()
	saved := s.files.Select(Query{}, time.Time{})
	require.Len(t, saved, 1)
	assert.Equal(t, "with disk", saved[0].Tool)
}

func BenchmarkAdd(b *testing.B) {
	s, event, exchange := newStore(b, config.HistoryMemory, ""), ended("echo"), saying(strings.Repeat("x", 100))
	for b.Loop() {
		var trail Trail
		s.Add(event, exchange, &trail)
	}
}

func TestAResourceThatIsNotListedIsNamedOnlyWherePayloadsAreKept(t *testing.T) {
	s := newStore(t, config.HistoryUnset, "")
	read := Exchange{Params: wire.Object{wire.Field("uri", wire.String("notes://42"))}}
	for _, identity := range []string{"", "token:team"} {
		event := ended("")
		event.Method, event.Identity = call.ResourcesRead, identity
		s.Add(event, read, new(Trail))
	}
	records := all(s)
	require.Len(t, records, 2)
	assert.Equal(t, "notes://42", records[0].Resource)
	assert.Empty(t, records[1].Resource)
}
