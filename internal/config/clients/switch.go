package clients

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"patchbay/internal/config/edit"
	"patchbay/internal/config/suggest"
)

// SetDisabled turns one server off or on, and leaves every other as it is.
func (c *Config) SetDisabled(name string, off bool) error {
	names := slices.Concat(c.parsed.Names(), c.parsed.Disabled)
	if !slices.Contains(names, name) {
		return errors.New(suggest.Unknown("server", name, names))
	}
	wanted := func(server string) bool {
		if server == name {
			return off
		}
		return c.isDisabled(server)
	}
	// Servers that take their settings from this one's anchor change with it, and need a switch of their own.
	// An anchor comes before its aliases, so going in the order of the file settles each server once.
	next := c
	for _, server := range c.names() {
		if next.isDisabled(server) != wanted(server) {
			var err error
			next, err = next.switched(server, wanted(server))
			if err != nil {
				return err
			}
		}
	}
	for _, server := range names {
		if next.isDisabled(server) != wanted(server) {
			return fmt.Errorf("%s: server %q takes its settings from elsewhere; edit the file by hand", c.Path, server)
		}
	}
	*c = *next
	return nil
}

func (c *Config) isDisabled(name string) bool { return slices.Contains(c.parsed.Disabled, name) }

// switched returns a copy in which a server is off or on, by the smallest edit that has that effect.
func (c *Config) switched(name string, off bool) (*Config, error) {
	doc := *c.Document
	if err := doc.MergeAlias(c.table(name), name); err != nil {
		return nil, err
	}
	server := c.settingsOf(name)
	if !off {
		if next := withoutDisabled(doc, server); next != nil && !next.isDisabled(name) {
			return next, nil
		}
	}
	// A server keeps the spelling that it has. The other one is needed only to overrule a merged key.
	keys := []string{"disabled", "enabled"}
	if entry := c.entry(name); entry.Get("enabled") != nil && entry.Get("disabled") == nil {
		slices.Reverse(keys)
	}
	values := map[string]bool{"disabled": off, "enabled": !off}
	var next *Config
	for _, key := range keys {
		err := doc.SetLiteral(server, key, strconv.FormatBool(values[key]))
		if err != nil {
			return nil, err
		}
		next, err = newConfig(&doc)
		if err != nil || next.isDisabled(name) == off {
			return next, err
		}
	}
	return next, nil
}

// withoutDisabled removes a server's disabled key. It returns nil if that fails, or would take a comment with it.
func withoutDisabled(doc edit.Document, server edit.Table) *Config {
	comments := bytes.Count(doc.Bytes(), []byte("#"))
	if doc.Remove(server, "disabled") != nil || bytes.Count(doc.Bytes(), []byte("#")) != comments {
		return nil
	}
	next, err := newConfig(&doc)
	if err != nil {
		return nil
	}
	return next
}
