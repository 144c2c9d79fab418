// Package secrets fetches the values that a config refers to and does not hold:
// from a file, from a command, or from the system's keychain.
package secrets

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/zalando/go-keyring"
)

const (
	// service is what patchbay's entries are filed under in the keychain.
	service = "patchbay"
	// keychainTimeout leaves a person the time to unlock the keychain.
	keychainTimeout = time.Minute
)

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

func askKeychain[T any](ctx context.Context, ask func() (T, error)) (T, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, keychainTimeout, fmt.Errorf("no answer within %v", keychainTimeout))
	defer cancel()
	answer, err := await(ctx, ask)
	switch {
	case err == nil:
		return answer, nil
	case errors.Is(err, keyring.ErrNotFound):
		return answer, ErrNotFound
	case errors.Is(err, keyring.ErrSetDataTooBig):
		return answer, errors.New("the value is too long for this system's keychain; keep it in a file")
	case ctx.Err() != nil:
		return answer, fmt.Errorf("the keychain may be waiting to be unlocked: %w", err)
	}
	return answer, fmt.Errorf("cannot use the system's keychain: %w", err)
}

// await stops waiting for a call that cannot be cancelled. The call itself goes on until it returns.
func await[T any](ctx context.Context, call func() (T, error)) (T, error) {
	var (
		result, zero T
		err          error
	)
	done := make(chan struct{})
	go func() {
		defer close(done)
		result, err = call()
	}()
	select {
	case <-done:
		return result, err
	case <-ctx.Done():
		return zero, context.Cause(ctx)
	}
}
