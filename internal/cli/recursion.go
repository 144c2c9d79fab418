package cli

import (
	"os"
	"path/filepath"
	"strings"

	"patchbay/internal/state"
)

// ancestorsVariable holds a mark for each config that the patchbays above this process are serving.
const ancestorsVariable = "PATCHBAY_ANCESTORS"

// ancestorMarks is read once, since this process adds its own mark for its children.
var ancestorMarks = os.Getenv(ancestorsVariable)

// refuseRecursion stops a config that launches patchbay on itself, and marks it for our children.
func refuseRecursion(path string) error {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	mark := state.Digest(state.Spelling(path)) + " "
	if strings.Contains(ancestorMarks, mark) {
		return usagef("this patchbay was started by another that serves the same config, %s; "+
			"remove the server that runs patchbay", path)
	}
	return os.Setenv(ancestorsVariable, ancestorMarks+mark)
}
