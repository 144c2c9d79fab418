package config

import (
	"errors"
	"fmt"
	"strings"

	"patchbay/internal/config/secrets"
	"patchbay/internal/lazy"
)

// maxNesting is how deep variables and references may lie within each other.
const maxNesting = 8

var (
	// variableStart matches ${source:name or ${name, up to the } or :- that must follow.
	variableStart = lazy.Regexp(`^(\$\{(?:(\w+):([^{}:-][^{}:]*)|(/|[A-Za-z_][\w.()-]*)))(?:\}|:-)`)
	// referenceStart leaves out ${file:-text}, which is the variable "file" with a fallback.
	referenceStart = lazy.Regexp(`^\$\{(file|cmd|keyring):[^-]`)
	// shellSubstring matches ${name:offset:length}. It is left to the shell, even for a variable named file or cmd.
	shellSubstring = lazy.Regexp(`^\$\{\w+: *(\(?-?\d+\)?|\$\w+): *(\d+|\$\w+)\}`)

	errTooDeep = errors.New("variables are nested too deeply")
)

// A piece is plain text, a variable, or a reference to a secret.
type piece struct {
	text string // as it is written, except that plain text has lost its escapes

	source, name string // of a variable, whose source may be empty

	kind     secrets.Kind // of a reference
	argument []piece      // its path, command or name

	hasFallback bool
	fallback    []piece
}

func (p piece) isPlain() bool { return p.name == "" && p.kind == "" }

// A place is where in a template the scanner is, which decides what ends the pieces there.
type place int

const (
	atTop place = iota
	inFallback
	inArgument
	inCommand // an argument in which quotes count
)

// A scanner splits a template into pieces, in one pass.
type scanner struct {
	rest  string
	depth int
	err   error
}

func splitTemplate(text string) ([]piece, error) {
	s := scanner{rest: text}
	pieces := s.pieces(atTop)
	return pieces, s.err
}

// pieces reads up to the } or :- that ends the place, or to the end of the text.
func (s *scanner) pieces(in place) (pieces []piece) {
	var (
		plain   strings.Builder
		quoting secrets.Quoting
		braces  int // of the plain text, and still open
	)
	flush := func() {
		if plain.Len() > 0 {
			pieces = append(pieces, piece{text: plain.String()})
			plain.Reset()
		}
	}
	for s.rest != "" && s.err == nil {
		if braces == 0 && !quoting.Open() && s.atEndOf(in) {
			break
		}
		if found := s.substitution(); found != nil {
			flush()
			pieces = append(pieces, found...)
			continue
		}
		text := s.rest[:1]
		if s.skip("$${") {
			text = "${"
		} else {
			s.skip(text)
		}
		plain.WriteString(text)
		switch {
		case quoting.Open():
		case strings.HasSuffix(text, "{"):
			braces++
		case text == "}":
			braces--
		}
		if in == inCommand {
			quoting.Read(text)
		}
	}
	flush()
	return pieces
}

func (s *scanner) atEndOf(in place) bool {
	return in != atTop && s.rest[0] == '}' || in >= inArgument && strings.HasPrefix(s.rest, ":-")
}

func (s *scanner) skip(prefix string) (found bool) {
	s.rest, found = strings.CutPrefix(s.rest, prefix)
	return found
}

// substitution reads a variable or a reference. It returns nil if neither starts here.
func (s *scanner) substitution() []piece {
	start := s.rest
	if !strings.HasPrefix(start, "${") || shellSubstring().MatchString(start) {
		return nil
	}
	s.depth++
	defer func() { s.depth-- }()

	var p piece
	if m := referenceStart().FindStringSubmatch(start); m != nil {
		p.kind = secrets.Kind(m[1])
		s.skip("${" + m[1] + ":")
	} else if m := variableStart().FindStringSubmatch(start); m != nil {
		p.source, p.name = m[2], m[3]+m[4]
		s.skip(m[1])
	} else {
		return nil
	}
	if s.depth > maxNesting {
		s.err = errTooDeep
	}
	if p.kind == secrets.Command {
		p.argument = s.pieces(inCommand)
	} else if p.kind != "" {
		p.argument = s.pieces(inArgument)
	}
	p.hasFallback = s.skip(":-")
	opening := start[:len(start)-len(s.rest)]
	if p.hasFallback {
		p.fallback = s.pieces(inFallback)
	}

	closed := s.skip("}")
	p.text = start[:len(start)-len(s.rest)]
	switch {
	case closed || s.err != nil:
	case p.kind != "":
		s.err = fmt.Errorf("${%s:...} is not closed; its braces and quotes must come in pairs", p.kind)
	default: // a variable that never ends is text
		return append([]piece{{text: opening}}, p.fallback...)
	}
	return []piece{p}
}
