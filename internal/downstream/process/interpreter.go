package process

import (
	"bufio"
	"io"
	"os"
	"path/filepath"
	"strings"
)

// lacksInterpreter reports whether a program is a script for "env NAME", where NAME is not on the PATH.
func lacksInterpreter(program, path string) bool {
	return interpreterName(program) != "" && Interpreter(program, path) == ""
}

// Interpreter returns the program that runs a script, given the PATH. It is "" if there is none.
func Interpreter(script, path string) string {
	name := interpreterName(script)
	if name == "" || strings.Contains(name, "/") {
		return name
	}
	program, _ := search(name, searchDirs(path))
	return program
}

// interpreterName returns the program in a script's first line or, if that is env, the one that env is to run.
func interpreterName(script string) string {
	file, err := os.Open(script)
	if err != nil {
		return ""
	}
	defer file.Close()
	line, _ := bufio.NewReader(io.LimitReader(file, 256)).ReadString('\n') // the kernel reads no more
	command, isScript := strings.CutPrefix(line, "#!")
	words := strings.Fields(command)
	if !isScript || len(words) == 0 {
		return ""
	}
	if filepath.Base(words[0]) != "env" {
		return words[0]
	}
	for _, word := range words[1:] {
		if !strings.HasPrefix(word, "-") && !strings.Contains(word, "=") { // env's own options and variables
			return word
		}
	}
	return ""
}
