//go:build !darwin && !windows

package desktop

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
)

// A notification daemon reads the body as markup, and the title as plain text.
var markup = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

func show(ctx context.Context, title, body string) error {
	environ, err := sessionEnviron()
	if err != nil {
		return err
	}
	body = markup.Replace(body)
	// notify-send reads escapes in the body, such as \074 for "<".
	escaped := strings.ReplaceAll(body, `\`, `\\`)
	cmd := exec.CommandContext(ctx, "notify-send", "--app-name=patchbay", "--", title, escaped)
	if cmd.Err != nil {
		// gdbus comes with GLib, which a desktop without notify-send still has.
		cmd = exec.CommandContext(ctx, "gdbus", "call", "--session", "--dest=org.freedesktop.Notifications",
			"--object-path=/org/freedesktop/Notifications", "--method=org.freedesktop.Notifications.Notify", "--",
			`"patchbay"`, "uint32 0", `""`, strconv.Quote(title), strconv.Quote(body),
			"@as []", "@a{sv} {}", "int32 -1")
	}
	cmd.Env = environ
	return cmd.Run()
}

// sessionEnviron returns an environment in which a program finds the desktop's message bus.
func sessionEnviron() ([]string, error) {
	if os.Getenv("DBUS_SESSION_BUS_ADDRESS") != "" {
		return os.Environ(), nil
	}
	// Many clients start patchbay with only a few variables, so the bus is looked for in its usual place.
	runtimeDir := cmp.Or(os.Getenv("XDG_RUNTIME_DIR"), "/run/user/"+strconv.Itoa(os.Getuid()))
	if _, err := os.Stat(filepath.Join(runtimeDir, "bus")); err == nil {
		return append(os.Environ(), "XDG_RUNTIME_DIR="+runtimeDir), nil
	}
	if os.Getenv("DISPLAY") == "" && os.Getenv("WAYLAND_DISPLAY") == "" {
		return nil, errors.New("there is no desktop")
	}
	return os.Environ(), nil
}
