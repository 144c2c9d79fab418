package supervisor

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"patchbay/internal/config"
	"patchbay/internal/downstream"
	"patchbay/internal/downstream/process"
	"patchbay/internal/downstream/sandbox"
	"patchbay/internal/downstream/sandbox/egress"
	"patchbay/internal/era/back"
	"patchbay/internal/observe/logs"
	"patchbay/internal/observe/status"
	"patchbay/internal/state"
)

// maxRefusals is how many refused hosts an instance remembers and logs.
const maxRefusals = 20

// A child is a process as a link needs it. Tests put one in memory.
type child interface {
	downstream.Child
	PID() int
}

type spawner func(context.Context, process.Spec) (child, error)

func spawnProcess(ctx context.Context, spec process.Spec) (child, error) {
	return process.Start(ctx, spec)
}

// dialProcess starts a server on stdio.
func (l *link) dialProcess(
	ctx context.Context, launch config.Launch, audience back.Audience, opts downstream.Options,
) (*downstream.Conn, error) {
	in := l.instance
	l.stderr = logs.NewTail(in.opts.Redactor, in.journal.Add)
	spec := process.Spec{
		Command: launch.Command, Args: launch.Args, Dir: cmp.Or(launch.Dir, audience.Directory),
		Environ: in.opts.Environ, Env: launch.Env, Inherit: launch.Inherit, InheritAll: launch.InheritAll,
		Stderr: l.stderr, Unhurried: l.unhurried,
	}
	if owner := audience.Owner; owner != nil && owner.Session != nil { // it runs as its one client would have run it
		spec.Dir = cmp.Or(spec.Dir, owner.Directory)
	}
	if spec.Environ != nil {
		in.opts.Redactor.Add(config.SecretsIn(spec.Inherited())...)
	}
	spawn := in.opts.spawn
	if launch.Sandbox != nil {
		spawn = in.confinedSpawner(launch)
	}
	child, err := spawn(ctx, spec)
	if err != nil {
		return nil, fmt.Errorf("cannot start: %w", err)
	}
	l.pid = child.PID()
	stopTimeout := func() time.Duration { return in.settings.Load().StopTimeout }
	return downstream.Attach(stderrFlusher{child, l.stderr}, stopTimeout, opts), nil
}

func (in *Instance) confinedSpawner(launch config.Launch) spawner {
	opts := sandbox.Options{
		Rules: *launch.Sandbox, StateDir: in.opts.StateDir, ConfigPath: in.opts.ConfigPath, KeepDir: launch.Dir != "",
		OnRefusal: func(refusal egress.Refusal) { in.noteRefusal(launch.Sandbox, refusal) },
	}
	if in.opts.StateDir != "" {
		opts.Folder = privateFolder(in.opts, in.settings.Load().Name)
	}
	return func(ctx context.Context, spec process.Spec) (child, error) { return sandbox.Start(ctx, spec, opts) }
}

// privateFolder returns where a confined server has its home. The name is short,
// since the path of a socket in its temporary folder may have only 108 bytes.
func privateFolder(opts Options, server string) string {
	owner := state.Spelling(opts.ConfigPath) + "\n" + server
	if !opts.Identity.IsOperator() {
		owner += "\n" + opts.Identity.Key
	}
	return filepath.Join(opts.StateDir, "sandbox", state.Digest(owner)[:12])
}

// noteRefusal remembers a host that the sandbox has refused, and logs it the first time.
func (in *Instance) noteRefusal(rules *config.Sandbox, refusal egress.Refusal) {
	in.refusalsMu.Lock()
	defer in.refusalsMu.Unlock()
	in.refusals = status.StillRefused(rules, in.refusals)
	// A server may put a secret in a name.
	refusal.To.Name = in.opts.Redactor.HideKnown(refusal.To.Name)
	if len(in.refusals) < maxRefusals && !slices.Contains(in.refusals, refusal) {
		in.refusals = append(in.refusals, refusal)
		in.journal.Add("[patchbay] It " + status.RefusalNote(rules, []egress.Refusal{refusal}))
	}
}

// Refusals returns the first hosts that the server's sandbox has refused it.
func (in *Instance) Refusals() []egress.Refusal {
	in.refusalsMu.Lock()
	defer in.refusalsMu.Unlock()
	return slices.Clone(in.refusals)
}

// stderrFlusher ends a child's last line of stderr when the child ends.
type stderrFlusher struct {
	downstream.Child
	stderr *logs.Tail
}

func (f stderrFlusher) Wait() error {
	defer f.stderr.Flush()
	return f.Child.Wait()
}
