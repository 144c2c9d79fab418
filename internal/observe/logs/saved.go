package logs

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
	"time"

	"patchbay/internal/state"
)

// Saved is a Tail as a Store has saved it.
type Saved struct {
	ID       string
	Identity string
	ProxyPID int
	Written  time.Time // when its last line was saved
	Lines    []string
}

// ReadSaved returns the saved logs of a server, oldest first. The error names the files that it had to leave out.
func ReadSaved(stateDir, configPath, server string) (all []Saved, err error) {
	prefix := filePrefix(server)
	for _, file := range slices.Backward(newestFirst(listFiles(folderOf(stateDir, configPath), prefix))) {
		saved, readErr := readFile(file.path)
		if readErr != nil && !errors.Is(readErr, fs.ErrNotExist) {
			err = errors.Join(err, readErr)
		}
		if len(saved.Lines) > 0 {
			saved.ID = strings.TrimSuffix(strings.TrimPrefix(file.Name(), prefix), fileSuffix)
			saved.Written = file.ModTime()
			all = append(all, saved)
		}
	}
	return all, err
}

func readFile(path string) (Saved, error) {
	in, err := state.Open(path)
	if err != nil {
		return Saved{}, err
	}
	defer in.Close()
	data, err := io.ReadAll(io.LimitReader(in, maxFileBytes))
	if err != nil {
		return Saved{}, err
	}
	lines := strings.Split(string(data), "\n")
	lines = lines[:len(lines)-1] // what follows the last line break is not whole yet, or never will be
	if len(lines) == 0 {
		return Saved{}, nil
	}
	var first header
	if json.Unmarshal([]byte(lines[0]), &first) != nil || first.Format != format {
		return Saved{}, fmt.Errorf("%s is damaged, or is from a later release", path)
	}
	return Saved{Identity: first.Identity, ProxyPID: first.ProxyPID, Lines: lines[1:]}, nil
}
