package secrets

import (
	"errors"
	"strings"

	"patchbay/internal/config/textfile"
)

// MaxSize is the most bytes that a secret can have.
const MaxSize = 64 << 10

var errTooLong = errors.New("the value is longer than 64 KiB")

// Decode returns the secret that a file or a command's output holds: its text, without a byte-order mark
// and without the line ends at its end.
func Decode(data []byte) (string, error) {
	if len(data) > MaxSize {
		return "", errTooLong
	}
	text, fault := textfile.Decode(data)
	if fault != nil {
		return "", errors.New("the value is not UTF-8 text")
	}
	value := strings.TrimRight(text, "\r\n")
	if err := checkValue(value); err != nil {
		return "", err
	}
	return value, nil
}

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
