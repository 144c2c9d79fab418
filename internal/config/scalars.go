package config

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"patchbay/internal/lazy"
)

// An enum lists the choices for a key.
type enum[T any] []struct {
	spellings string // separated by spaces, the usual one first
	value     T
}

func (e enum[T]) parse(s string) (T, error) {
	var usual []string
	for _, choice := range e {
		spellings := strings.Fields(choice.spellings)
		if slices.ContainsFunc(spellings, func(known string) bool { return fold(known) == fold(s) }) {
			return choice.value, nil
		}
		usual = append(usual, spellings[0])
	}
	var zero T
	return zero, fmt.Errorf("must be one of %s", strings.Join(usual, ", "))
}

// optional lets a key that is absent be told from one set to the zero value.
func optional[T any](parse func(string) (T, error)) func(string) (*T, error) {
	return func(s string) (*T, error) {
		v, err := parse(s)
		return &v, err
	}
}

func atLeast(least int, parse func(string) (int, error)) func(string) (int, error) {
	return func(s string) (int, error) {
		n, err := parse(s)
		if err == nil && n < least {
			err = fmt.Errorf("must be at least %d", least)
		}
		return n, err
	}
}

// limit parses a count for which the number none, or a word, means no limit.
func limit(none int) func(string) (int, error) {
	return func(s string) (int, error) {
		if isOff(s) {
			return none, nil
		}
		return atLeast(none, parseInt)(s)
	}
}

func isOff(s string) bool {
	return slices.Contains([]string{"off", "none", "never", "unlimited", "nolimit"}, fold(s))
}

func parseSizeLimit(s string) (int, error) {
	if isOff(s) {
		return 0, nil
	}
	return parseSize(s)
}

func parseText(s string) (string, error) { return s, nil }

func parseInt(s string) (int, error) {
	n, err := strconv.ParseFloat(s, 64)
	if err != nil || n != math.Trunc(n) || math.Abs(n) > math.MaxInt32 {
		return 0, errors.New("must be a whole number")
	}
	return int(n), nil
}

// decimalComma finds a comma that cannot be a thousands separator, which is how
// the library reads every comma.
var decimalComma = lazy.Regexp(`,(\d{0,2}|\d{4,})(\D|$)`)

func parseSize(s string) (int, error) {
	n, err := humanize.ParseBytes(s)
	if err != nil || decimalComma().MatchString(s) {
		return 0, errors.New("must be a size such as 8MiB, 1.5MB or a number of bytes")
	}
	if n > math.MaxInt32 {
		return 0, errors.New("must be under 2GiB")
	}
	return int(n), nil
}

var (
	word      = lazy.Regexp(`[a-z]+`)
	timeUnits = enum[string]{
		{"ms msec millisecond milliseconds", "ms"}, {"s sec secs second seconds", "s"},
		{"m min mins minute minutes", "m"}, {"h hr hrs hour hours", "h"},
	}
)

func parseDuration(s string) (time.Duration, error) {
	n, err := strconv.ParseFloat(s, 64)
	switch {
	case isOff(s), err == nil && n == 0:
		return 0, nil
	case err == nil && n > 0 && !math.IsInf(n, 0):
		return 0, fmt.Errorf("%[1]s is ambiguous without a unit; write %[1]ss or %[1]sms", s)
	}
	short := word().ReplaceAllStringFunc(strings.ToLower(s), func(long string) string {
		unit, _ := timeUnits.parse(long)
		return cmp.Or(unit, long)
	})
	d, err := time.ParseDuration(strings.ReplaceAll(short, " ", ""))
	if err != nil || d < 0 {
		return 0, errors.New("must be a duration such as 500ms, 30s, 5m or 24h, or 0 for off")
	}
	return d, nil
}

var rate = lazy.Regexp(`^([1-9]\d{0,8}) *(?:/|per) *([\d.]*)(.+)$`)

func parseRate(s string) (Rate, error) {
	if s == "0" || isOff(s) {
		return Rate{}, nil
	}
	if m := rate().FindStringSubmatch(strings.ToLower(s)); m != nil {
		count, _ := strconv.Atoi(m[1])
		if per, err := parseDuration(cmp.Or(m[2], "1") + m[3]); err == nil && per > 0 {
			return Rate{count, per}, nil
		}
	}
	return Rate{}, errors.New("must be a number of calls and a period, such as 10/s, 100/m or 5/30s, or 0 for off")
}
