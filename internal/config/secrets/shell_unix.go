//go:build unix

package secrets

import "patchbay/internal/downstream/process"

func shell(script string, _ bool) process.Spec {
	return process.Spec{Command: "/bin/sh", Args: []string{"-c", script}}
}

// shellVariable returns how a script gives the value of a variable as one word, within the quotes that are open.
func shellVariable(name string, q Quoting) string {
	switch q.quote {
	case '"':
		return "${" + name + "}"
	case '\'':
		return `'"${` + name + `}"'`
	}
	return `"${` + name + `}"`
}
