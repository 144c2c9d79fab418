package secrets

// Quoting follows the quotes of a shell command. The zero value is at its start.
type Quoting struct {
	quote   rune // the one that is open, or 0
	escaped bool // the last character was a backslash that escapes the next
}

// Read moves past more of the command.
func (q *Quoting) Read(text string) {
	for _, c := range text {
		switch {
		case q.escaped:
			q.escaped = false
		case c == '\\' && q.quote != '\'':
			q.escaped = true
		case c == q.quote:
			q.quote = 0
		case q.quote == 0 && (c == '\'' || c == '"'):
			q.quote = c
		}
	}
}

// Open reports whether the next character is within quotes.
func (q *Quoting) Open() bool { return q.quote != 0 }
