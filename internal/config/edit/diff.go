package edit

import (
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"patchbay/internal/lazy"
	"patchbay/internal/observe/redact"
)

const secretWord = `(?i)(?:key|token|secret|pass|password|passwd|credentials?|` +
	`auth|authorization|cookie|bearer|[_-]pat|dsn)`

var (
	secretName = lazy.Regexp(secretWord + `$`)
	// secretInText also finds what is commented out, or lies inside an argument.
	secretInText = lazy.Regexp(`(?:` + secretWord + `["']? *[:=]|--[\w-]*` + secretWord + ` |(?i:bearer) )` +
		` *["']?(?:(?i:bearer|basic) )?([^\s"',]+)`)
	// reference is a value that only names a variable, which is worth showing.
	reference = lazy.Regexp(`^(Bearer )?\$?(\{[\w:]+(:-)?\}|\$[A-Z_]+)$`)
)

// Diff returns the unsaved edits as a unified diff that is fit for a terminal.
// It hides the values of variables and headers, and whatever is named like a secret.
func (d *Document) Diff() string {
	diff := udiff.Unified(d.Path, d.Path, d.file.text, d.text)
	secrets := secretsInText(diff)
	before, _ := d.syntax.parse(d.file.text) // it parsed when it was read
	secrets = slices.Concat(secrets, secretsIn(before), secretsIn(d.Root))
	var redactor redact.Redactor
	redactor.Add(slices.DeleteFunc(secrets, reference().MatchString)...)
	return redactor.Clean(diff)
}

func secretsInText(text string) (secrets []string) {
	for _, match := range secretInText().FindAllStringSubmatch(text, -1) {
		secrets = append(secrets, match[1])
	}
	return secrets
}

func secretsIn(root *Node) (secrets []string) {
	root.Walk(func(n *Node) {
		private := slices.Contains([]string{"env", "environment", "headers", "http_headers"}, n.Key)
		for i, item := range n.Items {
			flagged := i > 0 && strings.HasPrefix(n.Items[i-1].Text, "-") && secretName().MatchString(n.Items[i-1].Text)
			if private || flagged || secretName().MatchString(item.Key) {
				secrets = append(secrets, item.Text)
			}
		}
		if n.Kind == Text {
			secrets = append(secrets, secretsInArgument(n.Text)...)
		}
	})
	return secrets
}

// secretsInArgument looks inside a text, which may hold JSON of its own. The file
// escapes that once more, so each secret is also returned as that JSON spells it.
func secretsInArgument(text string) []string {
	start, end := strings.Index(text, "{"), strings.LastIndex(text, "}")+1
	if start < 0 || end <= start || !strings.ContainsAny(text, `"'`) {
		return nil
	}
	secrets := secretsInText(text)
	if unescaped := strings.ReplaceAll(text, `\"`, `"`); unescaped != text { // JSON that is quoted for a shell
		secrets = append(secrets, secretsInArgument(unescaped)...)
	}
	if inner, fault := JSON.parse(text[start:end]); fault == nil {
		for _, secret := range secretsIn(inner) {
			secrets = append(secrets, secret, strings.Trim(quote(secret), `"`))
		}
	}
	return secrets
}
