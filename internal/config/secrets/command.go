package secrets

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"strings"

	"patchbay/internal/downstream/process"
)

// maxStderr is the most of a command's stderr that an error quotes.
const maxStderr = 2 << 10

// run returns what the command prints. Nothing of its process group is left when it returns.
func (r Reference) run(ctx context.Context, environ []string) (string, error) {
	var stderr stderrHead
	script, values := r.script()
	spec := shell(script, len(values) > 0)
	spec.Dir = r.Dir
	spec.Env = values
	spec.Stderr = &stderr
	// A password manager needs its session and its agent, and is often found only on the login shell's PATH.
	spec.Environ, spec.InheritAll = environ, true
	spec.Unhurried = true
	child, err := process.Start(ctx, spec)
	if err != nil {
		return "", err
	}
	defer child.Close()
	child.CloseStdin()
	defer context.AfterFunc(ctx, child.Kill)()

	output, err := io.ReadAll(io.LimitReader(child, MaxSize+1))
	if err == nil && len(output) > MaxSize {
		err = errTooLong
	}
	if err != nil {
		child.Kill()
	}
	exit := child.Wait()
	switch {
	case err != nil:
		return "", err
	case child.Succeeded():
		return Decode(output)
	case ctx.Err() != nil:
		exit = context.Cause(ctx)
	}
	// A command that got as far as printing the secret may have put it on stderr too.
	if said := stderr.String(); said != "" && len(bytes.TrimSpace(output)) == 0 {
		return "", fmt.Errorf("the command %w: %s", exit, said)
	}
	return "", fmt.Errorf("the command %w", exit)
}

// script returns the command for a shell. Values reach it as variables, so that none can become code.
func (r Reference) script() (script string, values map[string]string) {
	var (
		text    strings.Builder
		quoting Quoting
	)
	values = map[string]string{}
	for _, part := range r.Parts {
		if part.IsValue {
			name := fmt.Sprint("PATCHBAY_VALUE_", len(values)+1)
			values[name] = part.Text
			text.WriteString(shellVariable(name, quoting))
		} else {
			quoting.Read(part.Text)
			text.WriteString(part.Text)
		}
	}
	return text.String(), values
}

// A stderrHead keeps the beginning of a command's stderr.
type stderrHead struct {
	kept []byte
	cut  bool
}

func (c *stderrHead) Write(p []byte) (int, error) {
	room := maxStderr - len(c.kept)
	c.kept = append(c.kept, p[:min(room, len(p))]...)
	c.cut = c.cut || len(p) > room
	return len(p), nil
}

// String leaves out a line that was cut, where half a secret would get past a redactor.
func (c *stderrHead) String() string {
	whole := c.kept
	if c.cut {
		whole = whole[:bytes.LastIndexByte(whole, '\n')+1]
	}
	return string(bytes.TrimSpace(whole))
}
