package redact

import (
	"slices"
	"time"
)

// A secret that has been replaced can still turn up in the output of a call or a server that began with it.
const (
	// retiredLife is how long it stays hidden.
	retiredLife = time.Hour
	// maxRetired is how many replacements a source remembers, however fast they come.
	maxRetired = 32
	// sweepPause is the least time between two searches of all sources for secrets that can be forgotten.
	sweepPause = time.Minute
)

// A source is something whose secrets change, such as a config or a login.
type source struct {
	current []string
	retired []retirement // oldest first
}

// A retirement is the secrets that one replacement took out of use.
type retirement struct {
	secrets []string
	at      time.Time
}

// Replace hides secrets as [Redactor.Add] does, in place of those that the source with this name had before.
// Those stay hidden for at least an hour, or until the source has retired secrets 32 more times.
func (r *Redactor) Replace(name string, secrets ...string) {
	if r.isCurrent(name, secrets) {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.sources == nil {
		r.sources = map[string]*source{}
	}
	if r.sources[name] == nil {
		r.sources[name] = new(source)
	}
	r.sources[name].replace(secrets, &r.index)
	if time.Since(r.swept) >= sweepPause {
		r.swept = time.Now()
		r.forgetExpiredLocked()
	}
}

// isCurrent takes only the read lock, so that naming the same secrets again waits for no search.
func (r *Redactor) isCurrent(name string, secrets []string) bool {
	r.mu.RLock()
	defer r.mu.RUnlock()
	if s := r.sources[name]; s != nil {
		return slices.Equal(s.current, secrets)
	}
	return len(secrets) == 0
}

func (r *Redactor) forgetExpiredLocked() {
	for name, s := range r.sources {
		for len(s.retired) > 0 && time.Since(s.retired[0].at) > retiredLife {
			s.forgetOldest(&r.index)
		}
		if len(s.current) == 0 && len(s.retired) == 0 {
			delete(r.sources, name)
		}
	}
}

func (s *source) replace(secrets []string, ix *index) {
	kept := map[string]bool{}
	for _, secret := range secrets {
		kept[secret] = true
	}
	ix.add(secrets)
	var dropped []string
	for _, secret := range s.current {
		if kept[secret] {
			ix.remove([]string{secret}) // it has just been added again
		} else {
			dropped = append(dropped, secret)
		}
	}
	s.current = slices.Clone(secrets)
	if len(dropped) > 0 {
		s.retired = append(s.retired, retirement{dropped, time.Now()})
	}
	if len(s.retired) > maxRetired {
		s.forgetOldest(ix)
	}
}

func (s *source) forgetOldest(ix *index) {
	ix.remove(s.retired[0].secrets)
	s.retired = slices.Delete(s.retired, 0, 1)
}
