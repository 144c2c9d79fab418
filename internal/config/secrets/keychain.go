package secrets

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"slices"

	"github.com/zalando/go-keyring"

	"patchbay/internal/await"
)

// service is what patchbay's entries are filed under in the keychain.
const service = "patchbay"

// ErrNotFound says that the keychain has no secret of that name.
var ErrNotFound = errors.New("the keychain has no such secret")

// CheckName returns an error unless name can stand in ${keyring:NAME}.
func CheckName(name string) error {
	if valid, _ := regexp.MatchString(`^\w[\w./@-]{0,127}$`, name); !valid {
		return errors.New("the name of a secret is up to 128 letters, digits and _ . / @ -, " +
			"and starts with a letter, a digit or _")
	}
	return nil
}

// Store puts a value in the system's keychain, in place of any that has the name.
func Store(ctx context.Context, name, value string) error {
	if err := CheckName(name); err != nil {
		return err
	}
	if err := checkValue(value); err != nil {
		return err
	}
	_, err := askKeychain(ctx, func() (struct{}, error) { return struct{}{}, keyring.Set(service, name, value) })
	return err
}

// Remove takes a secret out of the keychain.
func Remove(ctx context.Context, name string) error {
	if err := CheckName(name); err != nil {
		return err
	}
	_, err := askKeychain(ctx, func() (struct{}, error) { return struct{}{}, keyring.Delete(service, name) })
	return err
}

// Names returns the sorted names of patchbay's secrets in the keychain.
func Names(ctx context.Context) ([]string, error) {
	names, err := askKeychain(ctx, func() ([]string, error) { return keyring.ListUsers(service) })
	slices.Sort(names)
	return names, err
}

func load(ctx context.Context, name string) (string, error) {
	if err := CheckName(name); err != nil {
		return "", err
	}
	value, err := askKeychain(ctx, func() (string, error) { return keyring.Get(service, name) })
	if errors.Is(err, ErrNotFound) {
		return "", fmt.Errorf("%w; run 'patchbay secret set %s'", err, name)
	}
	if err != nil {
		return "", err
	}
	return value, checkValue(value)
}

func askKeychain[T any](ctx context.Context, ask func() (T, error)) (T, error) {
	ctx, cancel := withDeadline(ctx)
	defer cancel()
	answer, err := await.Result(ctx, ask)
	switch {
	case err == nil:
		return answer, nil
	case errors.Is(err, keyring.ErrNotFound):
		return answer, ErrNotFound
	case errors.Is(err, keyring.ErrSetDataTooBig):
		return answer, errors.New("the value is too long for this system's keychain; keep it in a file")
	case errors.Is(err, exec.ErrNotFound): // the library has found no bus, and has tried to start one
		return answer, errors.New("cannot use the system's keychain: there is no D-Bus session; " +
			"set DBUS_SESSION_BUS_ADDRESS, or use ${file:PATH} or ${cmd:COMMAND}")
	case ctx.Err() != nil:
		return answer, fmt.Errorf("the keychain may be waiting to be unlocked: %w", err)
	}
	return answer, fmt.Errorf("cannot use the system's keychain: %w", err)
}
