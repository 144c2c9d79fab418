package config

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/fsnotify/fsnotify"

	"patchbay/internal/tick"
)

const (
	// saveDelay lets an editor finish saving, which can take several steps.
	saveDelay = 100 * time.Millisecond
	// pollInterval is how often the file is checked for the changes that bring no event.
	pollInterval = time.Second
	// maxLinks ends a loop of symbolic links.
	maxLinks = 40
)

// Watch returns a channel that gets a value at once, and then whenever the file may have changed, until ctx ends.
func (f *Follower) Watch(ctx context.Context) <-chan struct{} {
	changes := make(chan struct{}, 1)
	if !f.piped {
		go f.watch(ctx, changes)
	}
	return changes
}

// watch watches directories and not the file, because editors save by renaming and dotfile managers by swapping
// a symbolic link. It polls too: a bind mount, a network drive and a replaced folder higher up send no events here.
func (f *Follower) watch(ctx context.Context, changes chan<- struct{}) {
	dirs := newDirWatcher()
	defer func() { dirs.close() }()
	poll := tick.After(pollInterval)

	var names []string
	var reported fs.FileInfo // the version at the last report
	var arrived fs.FileInfo  // the version that last appeared under one of the names, unless it was written since
	due, pending := time.NewTimer(0), true
	schedule := func() {
		due.Reset(saveDelay)
		pending = true
	}
	for {
		select {
		case <-ctx.Done():
			return
		case <-due.C:
			names, pending = linksAndTarget(f.path), false
			for _, name := range names {
				dirs.watchAbove(name)
			}
			reported = versionOf(f.path)
			f.renamed.Store(new(arrived))
			select {
			case changes <- struct{}{}:
			default:
			}
		case <-poll:
			poll = tick.After(pollInterval)
			if !pending && !sameVersion(reported, versionOf(f.path)) {
				dirs.close() // its directories may no longer be those on the way to the file
				dirs = newDirWatcher()
				schedule()
			}
		case <-dirs.errors: // whichever it is, events were lost
			arrived = nil
			schedule()
		case event := <-dirs.events:
			if slices.Contains(names, event.Name) && event.Has(fsnotify.Create) {
				arrived = versionOf(f.path)
			} else if concerns(event, names) && event.Has(fsnotify.Write) {
				arrived = nil
			}
			// Any new entry may be a directory on the way to the file. It starts the timer but never restarts it,
			// or a busy directory could delay the check forever.
			if concerns(event, names) || event.Has(fsnotify.Create) && !pending {
				schedule()
			}
		}
	}
}

// concerns reports whether an event is about one of the names, or about the directory that holds it.
func concerns(event fsnotify.Event, names []string) bool {
	// A directory that was watched before it moved may still report under its old path.
	subject := filepath.Base(event.Name)
	return event.Op != fsnotify.Chmod && slices.ContainsFunc(names, func(name string) bool {
		// An event has the name in its stored case, which on Windows and macOS need not be the case that was typed.
		file, directory := filepath.Base(name), filepath.Base(filepath.Dir(name))
		return strings.EqualFold(subject, file) || strings.EqualFold(subject, directory)
	})
}

// linksAndTarget returns the links on the way to a file, and then its real path.
func linksAndTarget(path string) (names []string) {
	for range maxLinks {
		link, target := firstLink(path)
		if link == "" {
			break
		}
		// The links in the root directory, such as /var on macOS, are the system's and stay as they are.
		if above := filepath.Dir(link); above != filepath.Dir(above) || link == path {
			names = append(names, link)
		}
		if !filepath.IsAbs(target) {
			target = filepath.Join(filepath.Dir(link), target)
		}
		path = filepath.Join(target, strings.TrimPrefix(path, link))
	}
	return append(names, path)
}

// firstLink returns the shortest part of path that is a symbolic link, or "".
func firstLink(path string) (link, target string) {
	for ; path != filepath.Dir(path); path = filepath.Dir(path) {
		if to, err := os.Readlink(path); err == nil {
			link, target = path, to
		}
	}
	return link, target
}

// A dirWatcher reports the events of some directories. If the system has no watches to spare, it reports none.
type dirWatcher struct {
	watcher *fsnotify.Watcher
	events  <-chan fsnotify.Event
	errors  <-chan error
}

func newDirWatcher() dirWatcher {
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		return dirWatcher{}
	}
	return dirWatcher{watcher, watcher.Events, watcher.Errors}
}

// watchAbove watches the nearest directory above name that exists.
func (w dirWatcher) watchAbove(name string) {
	if w.watcher == nil {
		return
	}
	for dir := filepath.Dir(name); w.watcher.Add(dir) != nil && dir != filepath.Dir(dir); {
		dir = filepath.Dir(dir)
	}
}

func (w dirWatcher) close() {
	if w.watcher != nil {
		w.watcher.Close()
	}
}
