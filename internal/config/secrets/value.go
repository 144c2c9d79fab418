package secrets

import (
	"errors"
	"strings"
)

// MaxSize is the most bytes that a secret can have.
const MaxSize = 64 << 10

var errTooLong = errors.New("the value is longer than 64 KiB")

func checkValue(value string) error {
	switch {
	case len(value) > MaxSize:
		return errTooLong
	case strings.TrimSpace(value) == "":
		return errors.New("the value is empty")
	case strings.ContainsRune(value, 0):
		return errors.New("the value holds a NUL byte, so it is not text")
	}
	return nil
}
