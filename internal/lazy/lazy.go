// Package lazy puts off work that would otherwise be done at every start of the program.
package lazy

import (
	"regexp"
	"sync"
)

// Regexp returns a function that compiles expression at its first call. It panics then if the expression is invalid.
func Regexp(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}
