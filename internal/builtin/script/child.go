package script

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"

	"patchbay/internal/builtin/script/engine"
	"patchbay/internal/downstream/process"
	"patchbay/internal/wire"
)

// A child is the engine's process.
type child struct {
	process *process.Child
	reports *wire.Reader
	stderr  *head
}

// startChild starts a child that is killed when ctx ends. That also ends a send or a next that waits for it.
func startChild(ctx context.Context, maxReport int) (*child, error) {
	program, err := ownProgram()
	if err != nil {
		return nil, err
	}
	stderr := new(head)
	p, err := process.Spawn(&exec.Cmd{Path: program, Args: []string{engine.ProcessName}, Env: []string{}}, stderr)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, p.Kill)
	reports := wire.NewReader(p, maxReport)
	reports.OnOversize = func(*wire.Fault) error { return errTooLarge }
	return &child{process: p, reports: reports, stderr: stderr}, nil
}

func ownProgram() (string, error) {
	if runtime.GOOS == "linux" {
		return "/proc/self/exe", nil // it is this very build, even after an upgrade has replaced the file
	}
	return os.Executable()
}

func (c *child) send(line wire.Value) error {
	if _, err := c.process.Write(append(line, '\n')); err != nil {
		return c.death()
	}
	return nil
}

func (c *child) next() (engine.Report, error) {
	line, err := c.reports.Next()
	if errors.Is(err, errTooLarge) {
		return engine.Report{}, err
	}
	if err != nil {
		return engine.Report{}, c.death()
	}
	report, err := engine.ParseReport(line)
	if err != nil {
		return engine.Report{}, errGarbled
	}
	return report, nil
}

// refusedMemory is what Go's runtime and the engine's C library say when the system gives them no more.
var refusedMemory = []string{"out of memory", "cannot allocate memory", "failed to allocate", "OOM"}

// death says why a child has ended by itself.
func (c *child) death() error {
	exit := c.process.Wait()
	stderr := string(c.stderr.text)
	if slices.ContainsFunc(refusedMemory, func(words string) bool { return strings.Contains(stderr, words) }) {
		return errMemory
	}
	if lastWords, _, _ := strings.Cut(stderr, "\n"); lastWords != "" {
		exit = fmt.Errorf("%w: %s", exit, lastWords)
	}
	return fmt.Errorf("ended because its engine %w", exit)
}

func (c *child) close() {
	c.process.Kill()
	_ = c.process.Wait() // it was killed
	c.process.Close()
}

// A head keeps the beginning of what is written to it.
type head struct{ text []byte }

func (h *head) Write(p []byte) (int, error) {
	const size = 512
	h.text = append(h.text, p[:min(len(p), size-len(h.text))]...)
	return len(p), nil
}
