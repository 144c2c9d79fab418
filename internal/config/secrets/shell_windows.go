package secrets

import "patchbay/internal/downstream/process"

func shell(script string, hasValues bool) process.Spec {
	// Delayed expansion fills in !NAME! after the line is parsed. It is left off when it can be, since it eats any "!".
	delayed := "/v:off"
	if hasValues {
		delayed = "/v:on"
	}
	args := []string{"/d", delayed, "/s", "/c", `"` + script + `"`}
	return process.Spec{Command: "cmd.exe", Args: args, Verbatim: true}
}

func shellVariable(name string, _ Quoting) string { return "!" + name + "!" }
