package config

import (
	"context"
	"io/fs"
	"os"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"patchbay/internal/config/textfile"
)

const (
	// pauseLimit is how long a file that may be half written must stay unchanged before it counts as whole.
	pauseLimit = 3 * time.Second
	// openLimit is the same for a file that is still open for writing. Some programs never close it.
	openLimit = 30 * time.Second
)

// writerState says whether some program has a file open for writing.
type writerState int

const (
	writerUnknown writerState = iota
	writerNone
	writerOpen
)

// Follower keeps up with a config file while patchbay runs.
//
// A YAML file that is cut off is often still valid, and lacks the guards at its end.
// So a Follower takes a version only when it has reason to believe that the version is whole.
type Follower struct {
	path     string
	piped    bool // a pipe has nothing more to give, and reading it again could block for good
	writerOf func(path string) writerState

	loading  *semaphore.Weighted
	lastGood atomic.Pointer[Config]
	renamed  atomic.Pointer[fs.FileInfo] // the last version that Watch saw arrive in one step
}

// NewFollower follows the file that cfg was loaded from.
func NewFollower(cfg *Config) *Follower {
	f := &Follower{path: cfg.Path, piped: isPipe(cfg.Path), writerOf: writerOf, loading: semaphore.NewWeighted(1)}
	f.lastGood.Store(cfg.clone())
	return f
}

// LoadWhole is Load for a patchbay that is starting. It waits while a program is writing the file.
func LoadWhole(ctx context.Context, path string) (*Config, error) {
	if isPipe(path) {
		return Load(path)
	}
	return (&Follower{path: path, writerOf: writerOf}).awaitWhole(ctx)
}

// LastGood returns the last valid config that the file held.
func (f *Follower) LastGood() *Config { return f.lastGood.Load().clone() }

// Load reads the file again. It waits for as long as the file may be half written.
func (f *Follower) Load(ctx context.Context) (*Config, error) {
	if f.piped {
		return f.LastGood(), nil
	}
	if err := f.loading.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer f.loading.Release(1)
	cfg, err := f.awaitWhole(ctx)
	if err == nil {
		f.lastGood.Store(cfg.clone())
	}
	return cfg, err
}

func (f *Follower) awaitWhole(ctx context.Context) (*Config, error) {
	for {
		version := versionOf(f.path)
		since := time.Now()
		if f.lastGood.Load() == nil && version != nil && version.ModTime().Before(since) {
			since = version.ModTime() // or a program that never closes the file would delay every start
		}
		cfg, err := Load(f.path)
		for {
			// The writer is looked for first, so that what it wrote before it left shows as another version.
			wait := f.waitFor(cfg, version)
			if !sameVersion(version, versionOf(f.path)) {
				break
			}
			if time.Since(since) >= wait {
				return cfg, err
			}
			select {
			case <-time.After(saveDelay):
			case <-ctx.Done():
				return nil, ctx.Err()
			}
		}
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
	}
}

// waitFor returns how long a version must stay as it is before it counts. Next is nil if that version is broken.
func (f *Follower) waitFor(next *Config, version fs.FileInfo) time.Duration {
	last, renamed := f.lastGood.Load(), f.renamed.Load()
	if next != nil && (last != nil && next.Digest == last.Digest || holdsJSON(f.path)) {
		return 0
	}
	switch writer := f.writerOf(f.path); {
	case writer == writerOpen:
		return openLimit
	case next == nil || last == nil: // an error changes nothing, and a first version has none to be compared with
		return 0
	case renamed != nil && sameVersion(*renamed, version):
		return 0
	case writer == writerNone && onlyAdds(last, next):
		return 0
	}
	return pauseLimit
}

// holdsJSON reports whether the file is JSON, which is never valid when it is cut off.
func holdsJSON(path string) bool {
	data, _ := textfile.Read(path, maxFileSize)
	text, _ := decodeText(data)
	return textfile.IsJSON(text)
}

func isPipe(path string) bool {
	info := versionOf(path)
	return info != nil && !info.Mode().IsRegular()
}

// versionOf describes the file that path now leads to. It returns nil if there is none.
func versionOf(path string) fs.FileInfo {
	info, err := os.Stat(path)
	if err != nil {
		return nil
	}
	return info
}

func sameVersion(a, b fs.FileInfo) bool {
	if a == nil || b == nil {
		return a == b
	}
	return os.SameFile(a, b) && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime()) && a.Mode() == b.Mode()
}
