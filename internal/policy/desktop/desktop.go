// Package desktop raises a notification on the user's desktop, through a program that the system has for it.
// The text travels in arguments or variables, and never in a script.
package desktop

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"time"
)

// showTime bounds a program that gets no answer from the desktop.
const showTime = 10 * time.Second

// Show raises a notification in plain text, unless PATCHBAY_NOTIFY turns that off.
func Show(ctx context.Context, title, body string) error {
	if slices.Contains([]string{"off", "false", "no", "0"}, strings.ToLower(os.Getenv("PATCHBAY_NOTIFY"))) {
		return errors.New("PATCHBAY_NOTIFY is off")
	}
	ctx, cancel := context.WithTimeout(ctx, showTime)
	defer cancel()
	return show(ctx, title, body)
}
