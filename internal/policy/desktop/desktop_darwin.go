package desktop

import (
	"context"
	"os/exec"
)

const script = `on run argv
	display notification (item 2 of argv) with title (item 1 of argv)
end run`

func show(ctx context.Context, title, body string) error {
	return exec.CommandContext(ctx, "/usr/bin/osascript", "-e", script, "--", title, body).Run()
}
